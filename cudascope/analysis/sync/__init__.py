"""Which threads reach a barrier, and which hand values to each other without one."""
