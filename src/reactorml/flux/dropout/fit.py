"""Tuning and training dropout networks, by either method."""

from copy import deepcopy
from typing import Any

import numpy as np

from reactorml.flux.dropout.design import MASKED_UNITS
from reactorml.flux.dropout.paper_fit import fit_paper_networks
from reactorml.flux.dropout.pooled_fit import fit_pooled_networks
from reactorml.flux.dropout.search import Tuner, Tuning
from reactorml.flux.dropout.settings import DropoutSettings
from reactorml.flux.regression.fits import RegressorFit
from reactorml.flux.scans.profiles import Profiles
from reactorml.networks.dropout import mask_draws

PASSES = {"default": 1024, "paper": 20_000}


def fit_dropout(
    shapes: Profiles,
    grid: np.ndarray,
    clusters: list[list[np.ndarray]],
    keep: list[bool],
    settings: DropoutSettings,
    method: str,
    seed: int,
    tuned: Tuning | None = None,
    **options: Any,
) -> tuple[tuple[RegressorFit, RegressorFit], Tuning]:
    """The networks with clusters and without, and the searches behind their designs.

    Parameters
    ----------
    clusters : for each of `shapes.assemblies`, the rows of `shapes` in each of its clusters.
    keep : for each assembly, whether its clusters stand whatever cross-validation says.
    tuned : an earlier fit's searches, whose designs are then used again.
    options : `storage`, `name` and `seconds`, for each `tuning.search`.
    """
    tuner = Tuner(settings, seed, deepcopy(tuned) or Tuning(), options)
    draws = mask_draws(settings.passes or PASSES[method], MASKED_UNITS, seed)
    if method == "paper":
        return fit_paper_networks(shapes, grid, clusters, tuner, draws), tuner.found
    return fit_pooled_networks(shapes, grid, clusters, keep, tuner, draws), tuner.found
