"""How the whole core changes from cycle to cycle: with its state, and with time."""
