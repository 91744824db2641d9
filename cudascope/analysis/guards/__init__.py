"""What becomes of the code under an `#if` when a target takes another branch than NVIDIA."""
