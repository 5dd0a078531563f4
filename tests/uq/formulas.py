"""A formula in the guise of a surrogate, and priors for it."""

from types import SimpleNamespace

import numpy as np

NORMAL = {"distribution": "normal", "mean": 0, "std": 1}
UNIT = {"distribution": "uniform", "low": 0, "high": 1}


def stand_in(function, inputs, outputs=("y",), error=0.0, **more):
    """`function` takes a column an input. `error` is a number, or a function of x."""

    def stds(x, means):
        return np.zeros_like(means) + (error(x)[:, None] if callable(error) else error)

    parts = {
        "inputs": list(inputs),
        "outputs": list(outputs),
        "defaults": {},
        "spans": np.ones(len(inputs)),
        "differentiable": False,
        "means": lambda x, xp=np: np.atleast_2d(function(*x.T)).T,
        "stds": stds,
        "in_domain": lambda x, means: np.ones(len(x), dtype=bool),
    }
    return SimpleNamespace(**parts | more)
