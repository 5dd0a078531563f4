"""Curves as sums of axial modes, which the GP and the networks share."""
