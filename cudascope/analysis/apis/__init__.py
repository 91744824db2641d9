"""Uses of the CUDA runtime, the driver and NVIDIA's libraries."""
