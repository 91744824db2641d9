"""Code that relies on the way NVIDIA schedules the threads of a warp or a block."""
