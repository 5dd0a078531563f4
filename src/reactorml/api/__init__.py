"""The Python API beside the estimators. Commands call these functions, and add the tracking."""
