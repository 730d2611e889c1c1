"""Linear scorers over hashed feature templates."""
