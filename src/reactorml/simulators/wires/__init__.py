"""Copper-wire scans of a research reactor."""
