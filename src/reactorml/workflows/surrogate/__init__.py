"""The surrogate commands."""
