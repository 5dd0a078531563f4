"""Intervals, and the domain in which they hold."""
