"""The fuel paper's networks."""
