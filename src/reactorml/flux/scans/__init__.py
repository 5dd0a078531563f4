"""Scans as tables, profiles and shapes."""
