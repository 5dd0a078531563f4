"""From signals to actions and events."""
