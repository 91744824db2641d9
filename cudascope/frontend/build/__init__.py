"""Build files: CMake and Makefiles."""
