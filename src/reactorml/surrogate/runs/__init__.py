"""A user's table of simulation runs."""
