"""Monte Carlo dropout networks for axial shapes."""
