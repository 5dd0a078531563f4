"""The report of `flux check`."""
