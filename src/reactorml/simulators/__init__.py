"""Simulators that give the methods a known truth to recover."""
