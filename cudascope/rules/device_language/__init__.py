"""C++ that CUDA allows on the device and other targets don't."""
