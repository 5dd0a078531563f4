"""The factored solver and the conditioning on a few wires, against dense solves."""

import numpy as np
import pytest

from reactorml.flux.layout.covariance import krige
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.levels import fit
from reactorml.flux.levels.model import Belief
from reactorml.flux.levels.partial import reconstruct
from reactorml.flux.trend.kernels import Kernels
from reactorml.flux.trend.timeline import Timeline


def test_gaps_take_the_values_that_a_dense_solve_gives():
    random = np.random.default_rng(0)
    xy = np.array([[1, 0], [0, 1], [-1, 0], [1, 1], [-1, 1], [0, 0.0]])
    layout = CoreLayout(names=list("abcdef"), xy=xy, moves="octant")
    kernels = Kernels.sample(Timeline.fit(random.normal(size=(8, 1)), ["bank"]))
    values, gaps = random.normal(0, 0.01, (8, 6)), random.random((8, 6)) < 0.25
    parts = [fit._part(basis, kernels, values) for basis in fit._bases(6, layout)]
    # Each cycle's common factor is free, as a very large variance.
    covariance = np.kron(np.eye(8), np.full((6, 6), 1e3))
    for part in parts:
        covariance += np.kron(np.linalg.inv(part.trend.precision), part.basis @ part.basis.T)
    lost, seen = gaps.ravel(), ~gaps.ravel()
    expected = covariance[lost][:, seen] @ np.linalg.solve(covariance[seen][:, seen], values[~gaps])
    np.testing.assert_allclose(fit._most_likely(values, gaps, parts)[gaps], expected, atol=1e-5)


def test_intervals_from_four_wires_hold_95_percent():
    random = np.random.default_rng(0)
    root = random.normal(0, 0.004, (12, 3))
    prior = Belief(np.zeros(12), root @ root.T + 1e-5 * np.eye(12))
    inside, flagged = [], 0
    for levels in prior.draws(400, random):
        measured = np.where(np.arange(12) < 4, np.log(7 * levels), np.nan)
        found = reconstruct(prior, measured, noise=0.0, count=12, least=0.03)
        error = np.log(levels / levels.mean()) - found.belief.mean
        inside.append((np.abs(error) < 1.96 * np.sqrt(found.belief.covariance.diagonal()))[4:])
        flagged += found.wrong.sum()
    assert 0.94 < np.mean(inside) < 0.98
    assert flagged == 0


def test_kriging_between_two_points_of_a_random_walk():
    times = np.array([1.0, 5.0, 2.0])
    weights, variance = krige(np.minimum(times[:, None], times), np.arange(2), 2)
    assert [*weights, variance] == pytest.approx([0.75, 0.25, 0.75])
