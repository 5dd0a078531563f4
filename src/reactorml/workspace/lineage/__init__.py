"""What made a registered version, and the commands that make it again."""
