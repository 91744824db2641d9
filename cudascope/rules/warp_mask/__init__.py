"""Lane masks that have room for only 32 lanes."""
