"""The one reader of times, for scans and logs alike."""
