"""Number formats and maths that other targets lack, or compute differently."""
