"""The uncertainty of predicted shapes."""
