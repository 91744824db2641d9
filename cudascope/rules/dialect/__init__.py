"""What nvcc builds, and a compiler for another target refuses once the names are translated."""
