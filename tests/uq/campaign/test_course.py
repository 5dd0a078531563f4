"""Campaigns on formulas, without files."""

import numpy as np
import pytest
from scipy.special import ndtr

from reactorml.priors import Priors
from reactorml.uq.campaign.aims import Accuracy, Exceedance
from reactorml.uq.campaign.course import Course, CourseSettings
from reactorml.uq.campaign.emulator import Emulator
from reactorml.uq.propagation.limits import Limit

NORMALS = Priors({name: {"distribution": "normal", "mean": 0, "std": 1} for name in "ab"})
SQUARE = Priors({name: {"distribution": "uniform", "low": 0, "high": 1} for name in "ab"})


def follow(code, priors, limits=None, seed=0, **settings):
    emulator = Emulator(["a", "b"], ["y"])
    aim = Exceedance(emulator, priors, limits) if limits else Accuracy(emulator, priors)
    course, x = Course(aim, CourseSettings(**settings), seed=seed, workers=2), emulator.x
    while len(batch := course.propose()):
        x = np.vstack([x, batch])
        course.record(x, code(*x.T)[:, None])
    return course, emulator


def four_branches(a, b):
    return np.maximum(np.abs(a + b) / 2**0.5 - 3 - 0.1 * (a - b) ** 2, np.abs(a - b) - 6 / 2**0.5)


def test_forty_runs_find_all_four_branches():
    _, emulator = follow(four_branches, NORMALS, {"y": 0}, runs=40)
    x = np.random.default_rng(0).standard_normal((1_000_000, 2))
    x = x[np.hypot(*x.T) > 2]
    truly, seemingly = four_branches(*x.T) > 0, emulator.means(x)[:, 0] > 0
    assert seemingly.sum() == pytest.approx(truly.sum(), rel=0.05)


@pytest.mark.parametrize("limit", [Limit(upper=4.75), Limit(lower=-4.75)])
def test_a_one_in_a_million_event_settles_early(limit):
    course, emulator = follow(lambda a, b: (3 * a + 4 * b) / 5, NORMALS, {"y": limit}, runs=40)
    assert course.ending == "settled" and len(emulator.x) < 25
    # The survey's importance sample is good to about 2%.
    assert course.survey().answer["probability"][0] == pytest.approx(ndtr(-4.75), rel=0.08)


def test_a_limit_out_of_reach_is_checked_at_the_worst_case():
    course, emulator = follow(lambda a, b: a + b**2, SQUARE, {"y": 2.5}, runs=30)
    assert course.ending == "settled" and course.survey().answer["probability"] == (0, 0, 0)
    assert emulator.y.max() > 1.999


@pytest.mark.parametrize("seed", range(3))
def test_runs_keep_away_from_failures(seed):
    def code(a, b):
        return np.where(a + b > 1.2, np.nan, np.sin(6 * a) * np.cos(5 * b))

    _, emulator = follow(code, SQUARE, seed=seed, runs=48, tolerance=0)
    # Blind runs would fail 32% of the time, and those that only follow the doubt nearly always.
    assert np.mean(~emulator.finished[16:]) < 0.25
    x = SQUARE.sample(2000).to_numpy()
    assert np.mean(emulator.in_domain(x, x) == (x.sum(axis=1) <= 1.2)) > 0.9


def test_the_expected_error_errs_on_the_safe_side():
    def code(a, b):
        return np.sin(6 * a) * np.exp(b)

    course, emulator = follow(code, SQUARE, runs=30, tolerance=0)
    x = SQUARE.sample(2000).to_numpy()
    error = np.sqrt(np.mean((emulator.means(x)[:, 0] - code(*x.T)) ** 2))
    assert error < course.survey().answer["y"][0] < 10 * error


def test_no_case_is_run_twice():
    few = Priors({name: {"distribution": "discrete", "values": [1, 2, 4]} for name in "ab"})
    course, emulator = follow(lambda a, b: a / b, few, runs=20)
    assert course.ending == "exhausted"
    assert len(emulator.x) == len(np.unique(emulator.x, axis=0)) == 9
