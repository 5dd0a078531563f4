"""Propagation and assimilation on problems with exact answers, and on real codes."""
