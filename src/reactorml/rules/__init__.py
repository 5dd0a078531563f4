"""Which operator actions precede unwanted plant behaviour."""
