"""`reactorml init`: a workspace around a user's data."""
