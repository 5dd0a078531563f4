"""From measurements to calibrated parameters."""
