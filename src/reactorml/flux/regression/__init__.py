"""What every family of flux models is given, and what it returns."""
