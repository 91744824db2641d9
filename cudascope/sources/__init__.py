"""Finds source files, sorts them by scope and decodes them."""
