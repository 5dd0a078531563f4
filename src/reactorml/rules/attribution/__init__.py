"""Which of the rules that pass for an event name its cause, and which only come along."""
