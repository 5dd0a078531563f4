"""`reactorml surrogate evaluate`: running the user's own code over a table of cases."""
