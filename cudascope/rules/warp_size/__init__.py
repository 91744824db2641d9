"""A fixed 32 that stands for the warp's width, told from other 32s by where the value flows."""
