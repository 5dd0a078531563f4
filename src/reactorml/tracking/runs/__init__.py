"""What a command records of itself."""
