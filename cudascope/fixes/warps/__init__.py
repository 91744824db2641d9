"""Fixes for the code that works on whole warps."""
