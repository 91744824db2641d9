"""Which function a call means, and how it is entered."""
