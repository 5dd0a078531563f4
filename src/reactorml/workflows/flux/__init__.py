"""The flux commands."""
