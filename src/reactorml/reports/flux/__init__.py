"""The flux reports."""
