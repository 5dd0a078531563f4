"""Axial flux profiles: pre-processing, clustering and regression."""
