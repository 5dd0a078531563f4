"""The commands that put a surrogate to work."""
