"""Flux measurements as people store them."""
