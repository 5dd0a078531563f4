"""Fast stand-ins for a simulation code, learned from a table of its runs."""
