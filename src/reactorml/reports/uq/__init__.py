"""The reports of uncertainty analyses and assimilations."""
