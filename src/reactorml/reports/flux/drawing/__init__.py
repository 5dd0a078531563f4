"""What the flux reports draw alike."""
