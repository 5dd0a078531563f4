"""Learning how the code differs from reality, after Kennedy and O'Hagan (2001).

Each output's discrepancy is a Gaussian process over the experiments' conditions. Its size is
integrated out with the parameters, and its form is the one of a few that has the most evidence.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import logsumexp

from reactorml.uq.assimilation.errors import DiscrepantErrors, log_mean_exp
from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.model.discrepancy import (
    Discrepancy,
    OutputDiscrepancy,
    Trend,
    error_scale,
    smooth_correlation,
)

N_SIZES = 32
POWERS = (0.5, 0.0, 1.0)
LENGTHS, ROUGH_SHARES = (0.5, 0.15, 1.5), (0.3, 0.02)
"""Lengths are in ranges of the conditions. The rough share is independent between experiments."""
CLEARLY_BETTER = 1.0
"""The gain in log evidence for which the first form is given up."""
MAX_COMPARED, MAX_ANCHORS = 300, 100


@dataclass(frozen=True)
class Form:
    """How a discrepancy grows with the prediction (see `error_scale`), and how smooth it is."""

    power: float
    length: float
    rough_share: float


class DiscrepancyLearner:
    """For errors of a known `covariance`, and `predicted` (n, m) near the posterior."""

    def __init__(self, problem: Problem, covariance: np.ndarray, predicted: np.ndarray) -> None:
        self._problem, self._covariance = problem, covariance
        experiments = problem.experiments
        rows, self._output = np.nonzero(experiments.is_measured)
        self._typical = np.median(predicted, axis=0)
        self._noise = np.empty(len(rows))
        for output in np.unique(self._output):
            own = self._output == output
            self._noise[own] = np.median(experiments.std[own])

        conditions = np.reshape([*experiments.known.values()], (-1, len(experiments.names))).T[rows]
        ranges = np.ptp(conditions, axis=0)
        spans = problem.spans[[problem.model.inputs.index(name) for name in experiments.known]]
        self._ranges = np.where(ranges > 0, ranges, spans)
        self._where = conditions / self._ranges
        smooth = list(product(LENGTHS, ROUGH_SHARES)) if ranges.any() else []
        self.forms = [Form(p, *kind) for p in POWERS for kind in [*smooth, (1.0, 1.0)]]

    def errors(self, form: Form, kept: np.ndarray | slice = slice(None)) -> DiscrepantErrors:
        """The errors of the measurements `kept`, with a discrepancy of this form."""
        output, covariance = self._output[kept], self._covariance[kept][:, kept]
        scale = error_scale(self._typical, self._noise, form.power)[kept]
        same = output[:, None] == output
        correlation = (1 - form.rough_share) * self._smooth(form, kept) * same
        shape = np.outer(scale, scale) * (correlation + form.rough_share * np.eye(len(scale)))
        count, block = connected_components(same | (covariance != 0), directed=False)

        # From too small to matter to well beyond the worst misfit.
        std = np.sqrt(covariance.diagonal())
        misfit = np.abs(self._typical - self._problem.experiments.measured)[kept]
        sizes = np.geomspace(
            0.2 * np.quantile(std / scale, 0.25), 5 * np.max((misfit + std) / scale), N_SIZES
        )
        blocks = [np.flatnonzero(block == number) for number in range(count)]
        return DiscrepantErrors(covariance, shape, blocks, sizes)

    def best_form(self, predicted: np.ndarray) -> Form:
        """By evidence, from `predicted` (n, m) at draws of the posterior under the first form."""
        kept = _evenly(np.arange(len(self._output)), MAX_COMPARED)
        r = (predicted - self._problem.experiments.measured)[:, kept]
        support = np.array([log_mean_exp(self.errors(f, kept).support(r)) for f in self.forms])
        evidence = logsumexp(support - support[0], axis=1)
        evidence[0] += CLEARLY_BETTER
        return self.forms[int(evidence.argmax())]

    def carried(
        self, form: Form, sizes: np.ndarray, parameters: np.ndarray, predicted: np.ndarray
    ) -> Discrepancy:
        """What a new case needs, from `sizes` (m,) and draws of the parameters and predictions."""
        outputs = {}
        for output in np.unique(self._output):
            own = _evenly(np.flatnonzero(self._output == output), MAX_ANCHORS)
            size, trend = float(sizes[own[0]]), None
            if form.rough_share < 1:
                trend = self._trend(form, size, own, parameters, predicted)
            outputs[self._problem.experiments.outputs[output]] = OutputDiscrepancy(
                size=size, noise=self._noise[own[0]], power=form.power, trend=trend
            )
        return Discrepancy(outputs=outputs)

    def _trend(
        self,
        form: Form,
        size: float,
        own: np.ndarray,
        parameters: np.ndarray,
        predicted: np.ndarray,
    ) -> Trend:
        problem = self._problem
        scale = error_scale(self._typical, self._noise, form.power)[own]
        smooth_variance = size**2 * (1 - form.rough_share)
        total = self._covariance[np.ix_(own, own)] / np.outer(scale, scale)
        total += smooth_variance * self._smooth(form, own)
        total += size**2 * form.rough_share * np.eye(len(own))
        gain = smooth_variance * np.linalg.inv(total)
        weights = ((problem.experiments.measured - predicted)[:, own] / scale) @ gain

        centre, spread = parameters.mean(axis=0), parameters.std(axis=0)
        spread = np.where(spread > 0, spread, 1.0)
        slopes = np.linalg.lstsq((parameters - centre) / spread, weights)[0] / spread[:, None]
        left = weights - parameters @ slopes
        lengths = form.length * self._ranges
        return Trend(
            lengths=dict(zip(problem.experiments.known, lengths.tolist(), strict=True)),
            parameters=problem.parameters,
            anchors=(self._where[own] / form.length).tolist(),
            weights=np.vstack([left.mean(axis=0), slopes]).tolist(),
            # What the slopes miss of the dependence on the parameters stays as doubt.
            explained=(smooth_variance * gain - np.cov(left.T)).tolist(),
        )

    def _smooth(self, form: Form, kept: np.ndarray | slice) -> np.ndarray:
        where = self._where[kept] / form.length
        return smooth_correlation(where, where)


def stated_discrepancy(problem: Problem, share: float) -> Discrepancy:
    """The setting `discrepancy`, for each output that was measured."""
    experiments = problem.experiments
    measured = np.array(experiments.outputs)[experiments.is_measured.any(axis=0)]
    own = OutputDiscrepancy(size=share, noise=0.0, power=1.0)
    return Discrepancy(outputs=dict.fromkeys(measured.tolist(), own))


def _evenly(index: np.ndarray, most: int) -> np.ndarray:
    """At most `most`, at random but always the same: a stride could skip a whole output."""
    return np.sort(np.random.default_rng(0).permutation(index)[:most])
