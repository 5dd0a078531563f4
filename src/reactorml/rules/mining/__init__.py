"""From actions and events to tested rules."""
