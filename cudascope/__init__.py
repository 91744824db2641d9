"""What it costs to move CUDA code to other targets, and what will break."""
