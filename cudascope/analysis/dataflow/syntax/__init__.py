"""What each kind of name, expression and statement does."""
