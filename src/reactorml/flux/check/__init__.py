"""Telling a bad scan from a good one, and repairing it."""
