"""What a user would do without a model: take a position's mean shape, or copy its last trace."""

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.scans.grid import column_means, off_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles

MAX_STEP = 4.0
"""A change between traces counts as at most this many median ones, in squares."""
TINY = 1e-12


class Baselines:
    """Each position's shapes so far. `order` lists all cycles, oldest first."""

    def __init__(self, grid: np.ndarray, order: list[str]) -> None:
        self._grid = grid
        self._age = {cycle: age for age, cycle in enumerate(order)}
        self._traces: dict[str, dict[int, np.ndarray]] = {}

    def add(self, shapes: Profiles) -> None:
        gridded = onto_grid(shapes.z, shapes.values, self._grid)
        for cycle, name, trace in zip(shapes.cycle, shapes.assembly, gridded, strict=True):
            self._traces.setdefault(name, {})[self._age[cycle]] = trace

    def mean_shape(self, name: str, z: np.ndarray) -> Mixture:
        """A position's mean shape and spread, whatever the state, at heights (k, m)."""
        _, traces = self._history(name)
        mean = column_means(traces)
        return self._normal(mean[None], column_means((traces - mean) ** 2), z)

    def last_trace(self, shapes: Profiles) -> Mixture:
        """For one position's profiles, its latest earlier trace, and the usual change since one."""
        ages, traces = self._history(shapes.assembly[0])
        traces = np.where(np.isnan(traces), column_means(traces), traces)
        before = np.searchsorted(ages, [self._age[cycle] for cycle in shapes.cycle]) - 1
        variance = np.zeros(len(self._grid))
        if len(traces) > 1:
            steps = np.diff(traces, axis=0) ** 2
            sizes = steps.mean(axis=1, keepdims=True) + TINY
            variance = np.mean(steps * np.minimum(1, MAX_STEP * np.median(sizes) / sizes), axis=0)
        # The first cycle of all has only the next one to copy.
        return self._normal(traces[np.maximum(before, 0)], variance, shapes.z)

    def _history(self, name: str) -> tuple[list[int], np.ndarray]:
        ages = sorted(self._traces[name])
        return ages, np.array([self._traces[name][age] for age in ages])

    def _normal(self, means: np.ndarray, variance: np.ndarray, z: np.ndarray) -> Mixture:
        means, variance = (off_grid(self._grid, part, z)[None] for part in (means, variance[None]))
        return Mixture(np.ones(1), means, variance + TINY, np.zeros_like(variance))
