"""Drawing from a posterior."""
