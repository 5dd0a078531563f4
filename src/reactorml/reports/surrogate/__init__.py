"""The surrogate reports."""
