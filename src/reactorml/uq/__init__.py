"""Uncertainty analysis and data assimilation, with any model of a code."""
