"""The analyses of a model."""
