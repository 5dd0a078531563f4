"""What the training of every family returns, and how it decides whether clusters stay."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.model import Regressor
from reactorml.flux.scans.profiles import Profiles

MIN_ASSEMBLIES_TO_POOL = 4
"""With fewer, the core's shape would swallow what is particular to each position."""

MIN_ASSIGNED_GAIN = 0.02
MAX_BLIND_LOSS = 0.02

"""What a family keeps of one assembly."""


@dataclass(frozen=True)
class RegressorFit:
    """A regressor, and each assembly's training profiles as predicted without their cycle.

    The paper's methods hold out no cycles, so their `held_out` is empty.
    """

    regressor: Regressor
    held_out: list[Mixture] = field(default_factory=list)


def choose_clusters[Groups](
    shapes: Profiles,
    options: Iterable[list[tuple[Groups, Mixture]]],
    keep: list[bool],
    build: Callable[[list[Groups]], Regressor],
) -> tuple[RegressorFit, RegressorFit]:
    """The fit with the clusters that help, and the fit with none.

    Parameters
    ----------
    options : for each of `shapes.assemblies`, its groups and their held-out prediction: as a
        whole and then, if it has several clusters, split.
    keep : for each assembly, whether its clusters stand whatever cross-validation says.
    build : makes the regressor from each assembly's groups.
    """
    chosen, unsplit = [], []
    for (whole, *split), name, fixed in zip(options, shapes.assemblies, keep, strict=True):
        measured = shapes.values[shapes.assembly == name]
        stays = split and (fixed or _clusters_help(split[0][1], whole[1], measured))
        chosen.append(split[0] if stays else whole)
        unsplit.append(whole)

    def assemble(choices: list[tuple[Groups, Mixture]]) -> RegressorFit:
        regressor = build([groups for groups, _ in choices])
        return RegressorFit(regressor, [mixture for _, mixture in choices])

    return assemble(chosen), assemble(unsplit)


def _clusters_help(clustered: Mixture, whole: Mixture, measured: np.ndarray) -> bool:
    """Whether clusters predict better once a profile has picked one, and no worse before.

    Clusters that merely follow the state fail the second test: their mixture ignores the state.
    """
    assigned = clustered.given(clustered.likeliest_cluster(measured))
    without, blind, known = (np.nanmean(m.crps(measured)) for m in (whole, clustered, assigned))
    return bool(
        known < (1 - MIN_ASSIGNED_GAIN) * without and blind < (1 + MAX_BLIND_LOSS) * without
    )
