"""What the studies' workflows share."""
