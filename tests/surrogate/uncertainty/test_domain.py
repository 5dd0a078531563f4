import numpy as np
import pytest

from reactorml.surrogate.uncertainty.domain import Domain
from reactorml.surrogate.uncertainty.domain_fit import fit_domain


def response(x):
    return (x.sum(axis=1) + 0.3 * x[:, 0] * x[:, 1])[:, None]


def fitted(x, failed=None):
    failed = np.zeros(len(x), bool) if failed is None else failed
    domain = fit_domain(x[~failed], response(x[~failed]), x[failed], response(x[failed]))
    domain = Domain.from_parameters(domain.to_parameters())
    return lambda points: domain.contains(points, response(points))


@pytest.mark.parametrize("kind", ["random", "standard_normal", "standard_exponential"])
def test_fresh_draws_are_inside_and_far_ones_are_not(kind):
    draw, flagged = getattr(np.random.default_rng(0), kind), []
    for _ in range(5):
        x = draw((300, 16))
        contains = fitted(x)
        assert contains(x).all()
        flagged.append(1 - contains(draw((4000, 16))).mean())
    assert np.mean(flagged) < 0.03
    reach = 2 if kind == "standard_exponential" else 0.3  # its margin may be on the logarithm
    far = np.where(
        np.eye(16, dtype=bool), x.max(axis=0) + reach * np.ptp(x, axis=0), x.mean(axis=0)
    )
    assert not contains(far).any()
    assert not contains(np.full((1, 16), np.nan)).any()


def test_a_sharp_edge_has_a_thin_margin():
    contains = fitted(np.random.default_rng(1).random((1000, 3)))
    assert contains(np.array([[0.5, 0.5, 1.03], [0.5, 0.5, 0.999]])).tolist() == [False, True]


@pytest.mark.parametrize("shape", ["line", "parabola", "ring"])
def test_points_off_the_manifold_are_outside(shape):
    rng = np.random.default_rng(2)
    a = rng.uniform(-1, 1, 3400)
    pair = {"line": (a, a), "parabola": (a, a**2), "ring": (np.sin(3.2 * a), np.cos(3.2 * a))}
    x = np.column_stack([*pair[shape], rng.random((3400, 3))]) + rng.normal(0, 0.02, (3400, 5))
    contains = fitted(x[:400])
    assert contains(x[400:]).mean() > 0.96
    assert not contains(np.array([[0.0, 0.5, 0.5, 0.5, 0.5]])).any()


@pytest.mark.parametrize("cause", ["hottest", "corner", "both ends"])
def test_the_region_of_failed_runs_is_outside(cause):
    rng = np.random.default_rng(3)
    x = rng.uniform(-1, 1, (6600, 16))
    y = response(x)[:, 0]
    fails = {
        "hottest": y > np.quantile(y, 0.95),
        "corner": (x[:, 2] > 0.5) & (x[:, 3] < -0.5),
        "both ends": np.abs(y) > np.quantile(np.abs(y), 0.9),
    }[cause]
    inside = fitted(x[:600], fails[:600])(x[600:])
    assert inside[fails[600:]].mean() < 0.15
    assert inside[~fails[600:]].mean() > 0.95


@pytest.mark.parametrize("share", [0.003, 0.05, 0.6])
def test_failures_at_random_flag_little(share):
    rng = np.random.default_rng(4)
    contains = fitted(rng.random((500, 8)), rng.random(500) < share)
    assert contains(rng.random((4000, 8))).mean() > 0.96


def sweep_from(base):
    return [np.where(np.arange(3) == j, v, base) for j in range(3) for v in np.linspace(0, 1, 6)]


def test_sweeps_from_two_base_cases_hold_only_their_lines():
    inside = fitted(np.array(sweep_from(0.3) + sweep_from(0.7)))
    cases = np.array([[0.5, 0.3, 0.3], [0.7, 0.1, 0.7], [0.5, 0.5, 0.5], [0.3, 0.7, 0.1]])
    assert inside(cases).tolist() == [True, True, False, False]


def test_a_worst_case_beside_a_sweep_does_not_open_the_whole_box():
    x = np.array([*sweep_from(0.5), [1, 1, 1]])
    domain = fit_domain(x, response(x), x[:0], response(x[:0]), swept=[0, 1, 2])
    cases = np.array([[0.5, 0.3, 0.5], [0.7, 0.7, 0.5]])
    assert domain.contains(cases, response(cases)).tolist() == [True, False]


def test_the_space_between_two_levels_is_outside_though_they_scatter():
    random = np.random.default_rng(0)
    x = np.column_stack([random.random(60), np.tile([0, 1], 30) + random.normal(0, 0.003, 60)])
    assert fitted(x)(np.array([[0.5, 0], [0.5, 0.5], [0.5, 1]])).tolist() == [True, False, True]
