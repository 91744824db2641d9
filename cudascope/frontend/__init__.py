"""Turns source text into the index and the IR. It finds no hazards."""
