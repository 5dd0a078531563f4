"""The families that can compete for an output. A new one is a file and a row of `FAMILIES`."""

from collections.abc import Callable
from dataclasses import dataclass

from reactorml.surrogate.families.aligned import fit_aligned
from reactorml.surrogate.families.boosting import fit_boosting
from reactorml.surrogate.families.forest import fit_forest
from reactorml.surrogate.families.gp import fit_gp
from reactorml.surrogate.families.linear import fit_surface
from reactorml.surrogate.families.modes import fit_modes
from reactorml.surrogate.families.network import average_networks, fit_network, polish_network
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.families.problem import Problem, Trained


@dataclass(frozen=True)
class Ensemble:
    """For a family whose final model is the `average` of its folds' models, each given all rows."""

    polish: Callable[[Trained, Problem], Trained]
    average: Callable[[list[Part]], Part]


@dataclass(frozen=True)
class Family:
    """How a family is trained, and whether it competes by default for single values and curves.

    One that is not for `scalars` needs an axis. Any other takes the axis as an input if asked to.
    One that is `fast` predicts about a million rows a second with each of its models, however many
    it learnt from.
    """

    fit: Callable[[Problem], Trained]
    scalars: bool = True
    curves: bool = False
    fast: bool = False
    ensemble: Ensemble | None = None


FAMILIES = {
    "gp": Family(fit_gp),
    "linear": Family(fit_surface, curves=True, fast=True),
    "forest": Family(fit_forest),
    "boosting": Family(fit_boosting),
    "network": Family(
        fit_network, curves=True, fast=True, ensemble=Ensemble(polish_network, average_networks)
    ),
    "modes": Family(fit_modes, scalars=False, curves=True),
    "aligned": Family(fit_aligned, scalars=False, curves=True),
}
