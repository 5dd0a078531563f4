"""The report of `flux cluster`."""
