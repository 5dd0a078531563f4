"""Plant logs as historians export them, and sequence databases."""
