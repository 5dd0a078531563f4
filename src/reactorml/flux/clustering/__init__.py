"""Groups among each assembly's shapes."""
