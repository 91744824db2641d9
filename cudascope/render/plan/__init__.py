"""`plan`: the port as work items."""
