"""Kernel launches, and what each gives its kernel."""
