"""A model and its inputs, as both analyses see them."""
