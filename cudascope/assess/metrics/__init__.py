"""Measures the code to port, in pieces that the estimate prices."""
