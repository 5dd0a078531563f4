"""Validated, registered models from a reactor team's own files.

The names of the Python API are imported when first used, so that `import reactorml` is quick.
"""

import os
from importlib import import_module

__version__ = "0.2.0"

# MLflow reads these when it is imported, and has no configuration file for them.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")

_MODULES = {
    "FluxRegressor": "flux.estimator",
    "SurrogateRegressor": "surrogate.estimator",
    "RuleMiner": "rules.estimator",
    "read_scans": "files.flux.scans",
    "check_scans": "api.flux",
    "mine_rules": "api.rules.calls",
    "match_rules": "api.rules.calls",
    "watch_rules": "api.rules.watching",
    "Priors": "api.priors",
    "propagate": "api.uq",
    "assimilate": "api.uq",
    "campaign": "api.campaign",
    "suggest": "api.campaign",
    "save_model": "api.saving",
    "load_model": "api.models",
    "InputError": "errors",
}
__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(__all__)
