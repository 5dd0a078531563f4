"""Tuning and training dropout networks, by either method."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from reactorml.flux.dropout.design import MASKED_UNITS
from reactorml.flux.dropout.paper import PaperNetworks
from reactorml.flux.dropout.paper_fit import fit_paper_networks
from reactorml.flux.dropout.pooled import PooledNetworks
from reactorml.flux.dropout.pooled_fit import fit_pooled_networks
from reactorml.flux.dropout.search import Tuner, Tuning
from reactorml.flux.dropout.settings import DropoutSettings
from reactorml.flux.mixture import Mixture
from reactorml.flux.profiles import Profiles
from reactorml.networks.dropout import mask_draws

PASSES = {"default": 1024, "paper": 20_000}


@dataclass(frozen=True)
class NetworksFit:
    """Networks, and each assembly's training profiles as predicted without their cycle.

    The paper's method holds out points, not cycles, so its `held_out` is empty.
    """

    regressor: PooledNetworks | PaperNetworks
    held_out: list[Mixture]


@dataclass(frozen=True)
class DropoutFit:
    """The networks with clusters and without, and the searches behind their designs."""

    clustered: NetworksFit
    unclustered: NetworksFit
    tuning: Tuning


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
) -> DropoutFit:
    """Tune and train.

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
        regressors = fit_paper_networks(shapes, grid, clusters, tuner, draws)
        fits = [NetworksFit(regressor, []) for regressor in regressors]
    else:
        pooled = fit_pooled_networks(shapes, grid, clusters, keep, tuner, draws)
        fits = [NetworksFit(fit.regressor, fit.held_out) for fit in pooled]
    return DropoutFit(fits[0], fits[1], tuner.found)
