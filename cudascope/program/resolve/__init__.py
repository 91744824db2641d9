"""Name lookup: which definitions a name may mean in a scope."""
