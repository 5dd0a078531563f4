"""From a historian's tables to signals on one axis of time."""
