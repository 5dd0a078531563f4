"""Logs of a cold start-up."""
