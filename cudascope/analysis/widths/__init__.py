"""Finds the numbers that stand for the warp's width, and whether they agree with the hardware's."""
