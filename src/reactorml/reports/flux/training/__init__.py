"""The report of `flux train`."""
