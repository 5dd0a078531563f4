"""Exact Gaussian processes whose kernel factors into reactor state and axial position."""
