"""What one expression means: its declaration, its type and its constant value."""
