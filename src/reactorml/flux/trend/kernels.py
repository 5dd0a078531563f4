"""A sample of plausible covariances between cycles, in units of the scatter that nothing predicts.

Each is a constant, plus a slope for each state column, plus a smooth function of the state, plus
three functions of the fuel's age: a rough and a smooth drift within one fuel cycle, and a smooth
course that all fuel cycles share.
"""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.trend.timeline import Timeline
from reactorml.normal import matern_of_distance
from reactorml.stored import Fitted

N_KERNELS = 256
SETTLED_CYCLES = 40
CONSTANT = 1e4
# Medians of the log-normal priors. Lengths are in standard deviations of their column.
SLOPE, SMOOTH = 20.0, 3.0
ROUGH_DRIFT, SMOOTH_DRIFT, COURSE = 0.3, 10.0, 1.0
STATE_LENGTH, AGE_LENGTH = 6.0, 3.0
OWN_SPREAD, COMMON_SPREAD = 2.5, 1.0
"""Standard deviations of a variance's logarithm: its own part, and the part that all share."""
COUNTED_AGE = 1e-3
"""The factor on the drifts where no clock is recorded, and time is less likely to matter."""


class Kernels(Fitted):
    """Covariances over a timeline.

    Attributes
    ----------
    variances : ndarray, shape (n_kernels, n_columns + 4)
        Of the slopes, the rough drift, the smooth drift, the course and the smooth function.
    length_scales : ndarray, shape (n_kernels, n_columns), of the smooth function.
    """

    timeline: Timeline
    variances: np.ndarray
    length_scales: np.ndarray

    @classmethod
    def sample(cls, timeline: Timeline) -> Kernels:
        """An even sample of the prior, the same each time."""
        from scipy.stats import qmc

        count = timeline.states.shape[1]
        points = qmc.Sobol(2 * count + 5, rng=0).random(N_KERNELS)
        common, own, lengths = np.split(ndtri(points), [1, count + 5], axis=1)
        drifts = np.array([ROUGH_DRIFT, SMOOTH_DRIFT, COURSE])
        drifts *= COUNTED_AGE if timeline.clock is None else 1.0
        medians = np.array([*[SLOPE] * count, *drifts, SMOOTH])
        return cls(
            timeline=timeline,
            variances=medians * np.exp(OWN_SPREAD * own + COMMON_SPREAD * common),
            length_scales=STATE_LENGTH * np.exp(lengths),
        )

    def __len__(self) -> int:
        return len(self.variances)

    def select(self, chosen: np.ndarray) -> Kernels:
        return Kernels(
            timeline=self.timeline,
            variances=self.variances[chosen],
            length_scales=self.length_scales[chosen],
        )

    @cached_property
    def scale(self) -> StateScale:
        """Of the state columns and, last, the age."""
        return StateScale.fit(np.column_stack([self.timeline.states, self.timeline.ages]))

    @cached_property
    def cycles(self) -> np.ndarray:
        """The training cycles, as `points` gives them."""
        timeline = self.timeline
        return self._points(timeline.states, timeline.ages, timeline.fuel_cycles)

    def among_latest(self, count: int) -> np.ndarray:
        """Covariances, shape (n_kernels, count, count), of the latest training cycles."""
        if count == len(self.cycles):
            return self._among_all
        return self.between(self.cycles[-count:, None], self.cycles[-count:])

    @cached_property
    def _among_all(self) -> np.ndarray:
        return self.between(self.cycles[:, None], self.cycles)

    def followed_by(self, state: np.ndarray) -> Kernels:
        """For one more cycle. A short history may yet come to favour any kernel of the prior."""
        states = np.vstack([self.timeline.states, state])
        timeline = Timeline(states=states, clock=self.timeline.clock)
        if len(states) < SETTLED_CYCLES:
            return Kernels.sample(timeline)
        return Kernels(
            timeline=timeline, variances=self.variances, length_scales=self.length_scales
        )

    def points(self, states: np.ndarray) -> np.ndarray:
        """A row for each state: its z-scores, its scaled columns and age, and its fuel cycle."""
        return self._points(states, *self.timeline.place(states))

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Covariances, shape (n_kernels, ...), of two broadcastable arrays of points."""
        count = self.length_scales.shape[1]
        apart = np.abs(first[..., count:] - second[..., count:])
        age, same_fuel = apart[..., -2] / AGE_LENGTH, apart[..., -1] == 0
        course = matern_of_distance(age)
        ageing = np.stack([np.exp(-age) * same_fuel, course * same_fuel, course], axis=-1)
        terms = np.concatenate([first[..., :count] * second[..., :count], ageing], axis=-1)
        distance = np.sqrt(np.tensordot(self.length_scales**-2, apart[..., :count] ** 2, (1, -1)))
        smooth = (matern_of_distance(distance).T * self.variances[:, -1]).T
        return CONSTANT + np.tensordot(self.variances[:, :-1], terms, (1, -1)) + smooth

    def _points(self, states: np.ndarray, ages: np.ndarray, fuel_cycles: np.ndarray) -> np.ndarray:
        scale = self.scale
        scores = (states - scale.quantiles.mean(axis=0)[:-1]) / scale.spread[:-1]
        return np.column_stack([scores, scale(np.column_stack([states, ages])), fuel_cycles])
