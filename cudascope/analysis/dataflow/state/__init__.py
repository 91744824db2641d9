"""The interpreter's state: scopes, forks and joins of control flow, and summaries."""
