"""Training the default method, and cross-validating it on its own training cycles."""

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.gp.pooled import PooledGP, combine
from reactorml.flux.modes.modal import GroupSolution, ModalGP
from reactorml.flux.modes.modal_fit import Curves, fit_modal_gp
from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.regression.fits import Fits, Task, choose_clusters
from reactorml.progress import track


def fit_pooled_gp(task: Task) -> Fits:
    """Fit the default method with the clusters that help, and with none."""
    shapes, grid, clusters = task.curves, task.grid, task.clusters
    raw_states = shapes.state.to_numpy(dtype=float)
    scale = StateScale.fit(raw_states)
    states = scale(raw_states)

    # Every assembly is a group, and so is every cluster of a split one.
    members = [np.flatnonzero(shapes.assembly == name) for name in shapes.assemblies]
    splits = []
    for parts in clusters:
        candidates = parts if len(parts) > 1 else []
        splits.append(list(range(len(members), len(members) + len(candidates))))
        members += candidates

    def curves(rows: np.ndarray) -> Curves:
        noise = None if shapes.noise is None else shapes.noise[rows]
        return Curves(states[rows], shapes.z[rows], shapes.values[rows], noise)

    departures = fit_modal_gp(grid, [curves(rows) for rows in members], rough=False)

    def cross_validate(assembly: int, groups: list[int]) -> Mixture:
        rows = members[assembly]
        parts = [
            _without_own_profile(departures, group, curves(rows), np.isin(rows, members[group]))
            for group in groups
        ]
        return combine(departures, groups, parts, shapes.z[rows])

    def build(choices: list[list[int]]) -> PooledGP:
        used = [group for groups in choices for group in groups]
        kept = [departures.groups[group] for group in used]
        return PooledGP(
            scale=scale,
            departures=ModalGP(modes=departures.modes, kernel=departures.kernel, groups=kept),
            groups=[[used.index(group) for group in groups] for groups in choices],
        )

    options = [
        [(groups, cross_validate(assembly, groups)) for groups in ([assembly], split) if groups]
        for assembly, split in track(enumerate(splits), "Cross-validating", len(splits))
    ]
    return choose_clusters(task, options, build)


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
