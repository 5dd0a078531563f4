"""Users' tables and settings, outputs and model folders."""
