"""Models of what the project doesn't define: CUDA's built-ins and the standard library."""
