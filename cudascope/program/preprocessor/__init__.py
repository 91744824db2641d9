"""Includes, macros and `#if` conditions, judged with no build at hand."""
