"""What the training of every family takes and returns, and how it decides whether clusters stay."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.profiles import Profiles

MIN_ASSIGNED_GAIN = 0.02
MAX_BLIND_LOSS = 0.02


@dataclass(frozen=True)
class Task:
    """What a family is to learn.

    Attributes
    ----------
    curves : each profile's departure from its cycle's shape or, without a `core`, its shape.
    clusters : for each of `curves.assemblies`, the rows of `curves` in each of its clusters.
    keep : for each assembly, whether its clusters stand whatever cross-validation says.
    core : error and variance, shape (n, m), of each cycle's shape as predicted without it.
    settings : the training's `FluxSettings`.
    tuned : the `Fits.tuning` of an earlier fit, whose designs are then used again.
    search : `storage`, `name` and `seconds`, for each `tuning.search`.
    """

    curves: Profiles
    grid: np.ndarray
    clusters: list[list[np.ndarray]]
    keep: list[bool]
    core: tuple[np.ndarray, np.ndarray] | None
    settings: Any
    seed: int
    jobs: int | None
    tuned: Any = None
    search: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class RegressorFit:
    """A regressor, and each assembly's training curves as predicted without their cycle.

    The paper's methods hold out no cycles, so their `held_out` is empty.
    """

    regressor: Regressor
    held_out: list[Mixture] = field(default_factory=list)


@dataclass(frozen=True)
class Fits:
    """The fit with clusters, the fit with none, and any searches (with `trials`) behind them."""

    clustered: RegressorFit
    whole: RegressorFit
    tuning: Any = None


def choose_clusters[Groups](
    task: Task,
    options: Iterable[list[tuple[Groups, Mixture]]],
    build: Callable[[list[Groups]], Regressor],
) -> Fits:
    """The fit with the clusters that help, and the fit with none.

    Parameters
    ----------
    options : for each assembly, its groups and their held-out prediction: as a whole and then, if
        it has several clusters, split.
    build : makes the regressor from each assembly's groups.
    """
    chosen, unsplit, curves = [], [], task.curves
    for (whole, *split), name, fixed in zip(options, curves.assemblies, task.keep, strict=True):
        rows = curves.assembly == name
        core = (task.core[0][rows], task.core[1][rows]) if task.core else (0.0, 0.0)
        stays = split and (
            fixed
            or _clusters_help(split[0][1].plus(*core), whole[1].plus(*core), curves.values[rows])
        )
        chosen.append(split[0] if stays else whole)
        unsplit.append(whole)

    def assemble(choices: list[tuple[Groups, Mixture]]) -> RegressorFit:
        regressor = build([groups for groups, _ in choices])
        return RegressorFit(regressor, [mixture for _, mixture in choices])

    return Fits(assemble(chosen), assemble(unsplit))


def _clusters_help(clustered: Mixture, whole: Mixture, measured: np.ndarray) -> bool:
    """Whether clusters predict better once a profile has picked one, and no worse before.

    Clusters that merely follow the state fail the second test: their mixture ignores the state.
    """
    assigned = clustered.given(clustered.likeliest_cluster(measured))
    without, blind, known = (np.nanmean(m.crps(measured)) for m in (whole, clustered, assigned))
    return bool(
        known < (1 - MIN_ASSIGNED_GAIN) * without and blind < (1 + MAX_BLIND_LOSS) * without
    )
