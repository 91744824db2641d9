"""A forward abstract interpreter over the IR. `engine` runs it, and `events` is what it reports."""
