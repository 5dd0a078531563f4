"""The physics behind the rod model."""
