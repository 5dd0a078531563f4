"""Training the default method, and cross-validating it on its own training cycles."""

from dataclasses import dataclass

import numpy as np

from reactorml.flux.gp.core_fit import fit_core
from reactorml.flux.gp.modal import GroupSolution, ModalGP
from reactorml.flux.gp.modal_fit import Curves, fit_modal_gp
from reactorml.flux.gp.pooled import PooledGP, combine
from reactorml.flux.gp.state_kernel import StateScale
from reactorml.flux.mixture import Mixture
from reactorml.flux.profiles import Profiles
from reactorml.progress import track

MIN_ASSEMBLIES_TO_POOL = 4
"""With fewer, the core's shape would swallow what is particular to each position."""

MIN_ASSIGNED_GAIN = 0.02
MAX_BLIND_LOSS = 0.02


@dataclass(frozen=True)
class PooledFit:
    """A fitted GP, and each assembly's training profiles as predicted without their cycle."""

    gp: PooledGP
    held_out: list[Mixture]


def fit_pooled_gp(
    shapes: Profiles, grid: np.ndarray, clusters: list[list[np.ndarray]], keep: list[bool]
) -> tuple[PooledFit, PooledFit]:
    """Fit the default method with the clusters that help, and with none.

    Parameters
    ----------
    clusters : for each of `shapes.assemblies`, the rows of `shapes` in each of its clusters.
    keep : for each assembly, whether its clusters stand whatever cross-validation says.
    """
    raw_states = shapes.state.to_numpy(dtype=float)
    scale = StateScale.fit(raw_states)
    states = scale(raw_states)
    pooled = len(clusters) >= MIN_ASSEMBLIES_TO_POOL
    core = fit_core(shapes, states, grid) if pooled else None
    departure = shapes.values - core.measured if core else shapes.values

    # Every assembly is a group, and so is every cluster of a split one.
    members = [np.flatnonzero(shapes.assembly == name) for name in shapes.assemblies]
    splits = []
    for parts in clusters:
        candidates = parts if len(parts) > 1 else []
        splits.append(list(range(len(members), len(members) + len(candidates))))
        members += candidates

    def curves(rows: np.ndarray) -> Curves:
        noise = None if shapes.noise is None else shapes.noise[rows]
        return Curves(states[rows], shapes.z[rows], departure[rows], noise)

    departures = fit_modal_gp(grid, [curves(rows) for rows in members], rough=False)

    def cross_validate(assembly: int, groups: list[int]) -> Mixture:
        rows = members[assembly]
        parts = [
            _without_own_profile(departures, group, curves(rows), np.isin(rows, members[group]))
            for group in groups
        ]
        shared = (core.held_out[0][rows], core.held_out[1][rows]) if core else (0.0, 0.0)
        return combine(departures, groups, shared, parts, shapes.z[rows])

    def assemble(choices: list[tuple[list[int], Mixture]]) -> PooledFit:
        used = [group for groups, _ in choices for group in groups]
        kept = [departures.groups[group] for group in used]
        gp = PooledGP(
            scale=scale,
            core=core.model if core else None,
            departures=ModalGP(modes=departures.modes, kernel=departures.kernel, groups=kept),
            groups=[[used.index(group) for group in groups] for groups, _ in choices],
        )
        return PooledFit(gp, [mixture for _, mixture in choices])

    whole, chosen = [], []
    for assembly, split in track(enumerate(splits), "Cross-validating", len(splits)):
        choice = [assembly], cross_validate(assembly, [assembly])
        whole.append(choice)
        if split:
            clustered = cross_validate(assembly, split)
            measured = shapes.values[members[assembly]]
            if keep[assembly] or clusters_help(clustered, choice[1], measured):
                choice = split, clustered
        chosen.append(choice)
    return assemble(chosen), assemble(whole)


def _without_own_profile(
    departures: ModalGP, group: int, curves: Curves, member: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A group's mean and variance at an assembly's curves, leaving each of its members out."""
    solution = GroupSolution(departures.groups[group], departures.modes, departures.kernel)
    mean, variance = np.empty((2, *curves.values.shape))
    mean[member], variance[member] = solution.leave_one_out()
    if not member.all():
        others = ~member
        mean[others], variance[others] = solution.predict(curves.states[others], curves.z[others])
    return mean, variance


def clusters_help(clustered: Mixture, whole: Mixture, measured: np.ndarray) -> bool:
    """Whether clusters predict better once a profile has picked one, and no worse before.

    Clusters that merely follow the state fail the second test: their mixture ignores the state.
    """
    assigned = clustered.given(clustered.likeliest_cluster(measured))
    without, blind, known = (np.nanmean(m.crps(measured)) for m in (whole, clustered, assigned))
    return bool(
        known < (1 - MIN_ASSIGNED_GAIN) * without and blind < (1 + MAX_BLIND_LOSS) * without
    )
