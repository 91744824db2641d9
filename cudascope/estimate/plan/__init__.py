"""The port as work items: what each holds, what it is called, and what it waits for."""
