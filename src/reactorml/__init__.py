"""Validated, registered models from a reactor team's own files."""

import os

# MLflow reads these when it is imported, and has no configuration file for them.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
