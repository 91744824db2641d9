"""Code that takes a warp to have 32 lanes."""
