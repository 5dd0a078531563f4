"""The averaged Gaussian processes against dense solves, and against known trends."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_t

from reactorml.flux.trend.ensemble import MAX_USUAL_ODDNESS, PRIOR_CYCLES, Trend
from reactorml.flux.trend.kernels import Kernels
from reactorml.flux.trend.timeline import Timeline

SCATTER = 0.04


def history(count, seed=0):
    random = np.random.default_rng(seed)
    states = np.column_stack([random.normal(size=count), np.cumsum(random.uniform(1, 2, count))])
    values = states @ [[0.5], [0.3]] + random.normal(0, SCATTER**0.5, (count, 1))
    return states, values


def fitted(states, values):
    kernels = Kernels.sample(Timeline.fit(states, ["bank", "burnup"]))
    return Trend.fit(kernels, values - values.mean(), np.array([SCATTER]), sharing=0.0)


def dense(trend, points, values, oddness, target):
    """One point from others, with each kernel weighted by SciPy's Student-t density."""
    count, found, evidence = len(values), [], []
    everything = np.vstack([points, target])
    for matrix in trend.kernels.between(everything[:, None], everything):
        seen, cross = matrix[:-1, :-1] + np.diag(oddness), matrix[-1, :-1]
        degrees = PRIOR_CYCLES - 1
        shape = seen * PRIOR_CYCLES * SCATTER / degrees
        evidence.append(multivariate_t(shape=shape, df=degrees).logpdf(values))
        scale = PRIOR_CYCLES * SCATTER + values @ np.linalg.solve(seen, values)
        left = (
            matrix[-1, -1]
            + np.minimum(trend.oddness, MAX_USUAL_ODDNESS).mean()
            - cross @ np.linalg.solve(seen, cross)
        )
        found.append((cross @ np.linalg.solve(seen, values), left * scale / (degrees + count)))
    weights, (means, variances) = softmax(evidence), np.transpose(found)
    return weights @ means, weights @ (variances + (means - weights @ means) ** 2)


@pytest.mark.parametrize("way", ["predict", "leave_one_out", "roll_forward"])
def test_each_prediction_equals_a_dense_solve(way):
    states, values = history(12)
    values[3] += 3
    trend = fitted(states, values).pruned(20)
    cycles, row = trend.kernels.cycles, 8
    if way == "predict":
        others, target = np.arange(12), trend.kernels.points(np.array([[0.3, 25.0]]))[0]
        found = np.ravel(trend.predict(np.array([[0.3, 25.0]])))
    else:
        others = np.arange(row) if way == "roll_forward" else np.delete(np.arange(12), row)
        target, found = cycles[row], np.array(getattr(trend, way)())[:, row, 0]
    expected = dense(trend, cycles[others], trend.values[others, 0], trend.oddness[others], target)
    assert found == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("count", [15, 130])
def test_a_trend_with_burnup_goes_on_and_a_freak_cycle_has_no_say(count):
    states, values = history(count + 1)
    spoilt = values[:-1] + 8 * (np.arange(count) == count - 4)[:, None]
    mean, variance = fitted(states[:-1], spoilt).predict(states[-1:])
    truth = states[-1] @ [0.5, 0.3] - spoilt.mean()
    assert mean.item() == pytest.approx(truth, abs=2 * SCATTER**0.5)
    assert SCATTER / 3 < variance.item() < 6 * SCATTER


def test_the_clock_is_burnup_and_its_fall_starts_a_fuel_cycle():
    burnup = [0, 2, 5, 9, 0.5, 3, 6]
    states = np.column_stack([np.arange(7) ** 2, burnup, [1, 1, 1, 1, 2, 2, 2]])
    timeline = Timeline.fit(states, ["power", "Burnup (GWd/t)", "loading"])
    assert timeline.fuel_cycles.tolist() == [0, 0, 0, 0, 1, 1, 1]
    asked = np.array([[5, 7, 1], [5, 7, 2], [5, 0, 3]])
    assert timeline.place(asked)[1].tolist() == [0, 1, -1]
    unnumbered = Timeline.fit(states[:, :2], ["power", "burnup"])
    assert unnumbered.place(np.array([[40, 7], [1, 2]]))[1].tolist() == [1, 0]
