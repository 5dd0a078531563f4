"""Choosing the runs of a slow code, each where it helps the answer most."""
