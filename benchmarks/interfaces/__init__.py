"""Timing one command through each of the ways in."""
