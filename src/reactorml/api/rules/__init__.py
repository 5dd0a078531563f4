"""The Python calls of the rules study."""
