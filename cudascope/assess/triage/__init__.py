"""Sorts findings into suppressed, known and new, by comments and by a baseline."""
