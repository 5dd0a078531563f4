"""The regression models that compete for an output."""
