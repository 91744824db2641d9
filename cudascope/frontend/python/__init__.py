"""Python: CUDA in strings, Numba kernels, other kernel languages, and build scripts."""
