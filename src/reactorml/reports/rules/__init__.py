"""The reports on operator rules."""
