"""Dense networks: one forward pass, and the ways to train it."""
