"""Whether a model may become the champion. Nothing here needs MLflow."""
