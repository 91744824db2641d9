"""Works out which sources, and with which macros, a project's CUDA and HIP builds compile."""
