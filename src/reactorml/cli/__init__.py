"""Options, progress and error display. No logic lives here."""
