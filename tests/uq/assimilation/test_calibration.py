"""Assimilation against the closed form of a linear model with normal priors."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.simulators.fuel_rod import ASSIMILATION_PRIORS, FuelRod
from reactorml.uq.assimilation.calibration import AssimilationSettings, assimilate
from reactorml.uq.assimilation.experiments import read_experiments
from reactorml.uq.samplers import weighted

NORMAL = {"distribution": "normal", "mean": 1.0, "std": 0.5}
PRIORS = Priors({"a": NORMAL, "b": NORMAL})


@dataclass
class Line:
    """y = a + b t + shift, with a stated error."""

    error: float = 0.0
    inputs = ("a", "b", "t", "shift")
    outputs: list = field(default_factory=lambda: ["y"])
    defaults: dict = field(default_factory=lambda: {"shift": 0.0})
    spans = np.ones(4)
    differentiable = True

    def means(self, x, xp=np):
        return (x[:, 0] + x[:, 1] * x[:, 2] + x[:, 3])[:, None]

    def stds(self, x, means):
        return np.full_like(means, self.error)

    def in_domain(self, x, means):
        return x[:, 0] < 1


def run(table, model=None, covariance=None, jobs=1, priors=PRIORS, **options):
    model = model or Line()
    experiments = read_experiments(pd.DataFrame(table), model, covariance)
    return assimilate(model, priors, experiments, AssimilationSettings(**options), 0, jobs)


def assert_exact(posterior, t, y, covariance):
    design = np.column_stack([np.ones(len(t)), t])
    predictive = 0.25 * design @ design.T + covariance
    gain = 0.25 * design.T @ np.linalg.inv(predictive)
    surprise = y - design.sum(axis=1)
    mean, spread = 1 + gain @ surprise, 0.25 * (np.eye(2) - gain @ design)
    std, found = np.sqrt(spread.diagonal()), posterior.summary[:2]
    error = 4 / np.sqrt(posterior.diagnostics["effective_samples"])
    np.testing.assert_array_less(np.abs(found["mean"] - mean) / std, error)
    np.testing.assert_allclose(found["std"], std, rtol=error)
    np.testing.assert_array_less(np.abs(found["upper"] - mean - 1.96 * std) / std, 3 * error)
    assert posterior.correlations.iloc[0, 1] == pytest.approx(spread[0, 1] / std.prod(), abs=error)
    return chi2.sf(surprise @ np.linalg.solve(predictive, surprise), len(t))


@pytest.mark.parametrize("method", ["bmc", "ensemble", "nuts"])
def test_correlated_errors_give_the_closed_form(method):
    t, y = np.array([0.0, 1.0, 2.0]), np.array([1.6, 2.1, 2.3])
    covariance = 0.04 * (0.4 * np.eye(3) + 0.6)
    posterior = run({"t": t, "y": y}, covariance=covariance, method=method)
    assert posterior.method == method
    conflict = assert_exact(posterior, t, y, covariance)
    assert posterior.diagnostics["conflict_p_value"] == pytest.approx(conflict, abs=0.05)
    with pytest.raises(AssertionError):
        assert_exact(posterior, t, y, 0.04 * np.eye(3))


@pytest.mark.parametrize("options", [{"model": Line(error=0.3)}, {"discrepancy": 0.15}])
def test_the_models_error_does_not_average_away(options):
    t, y = np.ones(30), np.full(30, 2.0)
    posterior = run({"t": t, "y": y, "y_std": 0.1}, **options)
    assert_exact(posterior, t, y, 0.01 * np.eye(30) + 0.09)


def test_an_uncertain_input_is_marginalised():
    t, y = np.array([0.0, 1.0]), np.array([1.4, 1.9])
    posterior = run({"t": t, "y": y, "y_std": 0.1, "shift": 0.0, "shift_std": [0.3, None]})
    assert_exact(posterior, t, y, np.diag([0.1, 0.01]))
    assert posterior.summary["name"].tolist() == ["a", "b", "shift[1]", "y[1]", "y[2]"]


def test_collapsed_weights_hand_over_or_are_refused():
    t = np.linspace(0, 2, 20)
    table = {"t": t, "y": 1.2 + 0.7 * t, "y_std": 0.005}
    posterior = run(table)
    assert posterior.method != "bmc"
    assert_exact(posterior, t, table["y"], 0.005**2 * np.eye(20))
    with pytest.raises(InputError, match="collapsed"):
        run(table, method="bmc")


def test_findings_on_information_conflict_and_domain():
    posterior = run({"t": [0.0], "y": [1.0], "y_std": 0.1})
    assert posterior.informed["informed"].tolist() == [True, False]
    assert posterior.diagnostics["outside_domain"] == pytest.approx(0.5, abs=0.02)
    assert run({"t": [0.0], "y": [4.0], "y_std": 0.1}).diagnostics["conflict_p_value"] < 1e-6


def test_the_number_of_workers_changes_nothing():
    one, two = (run({"t": [1.0], "y": [2.5], "y_std": 0.3}, jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.samples, two.samples, check_exact=True)


def test_a_stream_equals_one_pass_and_its_subset_is_unbiased(monkeypatch):
    monkeypatch.setattr(weighted, "MAX_KEPT", 4000)
    rows = np.random.default_rng(0).normal(size=(50_000, 1))
    log_weights = rows[:, 0] - 5000
    stream = weighted.WeightedStream(np.zeros(1), seed=1)
    for part in np.array_split(np.argsort(log_weights), 17):
        stream.add(log_weights[part], rows[part])
    weights = np.exp(rows[:, 0])
    assert stream.mean == pytest.approx(np.average(rows[:, 0], weights=weights), rel=1e-9)
    assert stream.effective_samples == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    kept_weights, kept = stream.sample()
    assert len(kept) == 4000
    assert kept_weights @ kept == pytest.approx(stream.mean, abs=4 / np.sqrt(4000))


def test_credible_intervals_hold_truths_drawn_from_the_prior(monkeypatch):
    # Fewer runs will do to prepare so mild a case.
    monkeypatch.setattr("reactorml.uq.assimilation.pilot.PRIOR_RUNS", 2000)
    monkeypatch.setattr("reactorml.uq.samplers.modes.POINTS_A_STEP", 0)
    rod, priors = FuelRod(), Priors(ASSIMILATION_PRIORS)
    random, held = np.random.default_rng(0), []
    for _, truth in priors.sample(25, "random", 1).iterrows():
        case = pd.DataFrame([truth] * 2).assign(volume_power=[2.5e8, 3.6e8])
        exact = rod.means(rod.cases(case))[:, 0]
        table = {"volume_power": case["volume_power"], "centre_temperature_std": 40.0}
        table["centre_temperature"] = random.normal(exact, 40)
        found = run(table, rod, priors=priors, method="bmc", samples=10_000).summary
        found = found.set_index("name").loc[priors.names]
        held += truth[priors.names].between(found["lower"], found["upper"]).tolist()
    assert np.mean(held) == pytest.approx(0.95, abs=3 * np.sqrt(0.05 * 0.95 / len(held)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_std": 0.0}, "y_std is '0.0'"),
        ({"y_std": None}, "no uncertainty for y"),
        ({"shfit": 1.0}, "Did you mean 'shift'"),
        ({"ID": [9.5, 9.6]}, "the column 'ID'"),
        ({"y": "hot"}, "y is 'hot'"),
        ({"t": [1.0, None]}, "t is blank"),
        ({"a": 1.0, "b": 1.0}, "No parameter is left"),
    ],
)
def test_bad_measurements_are_named(change, message):
    with pytest.raises(InputError, match=message):
        run({"t": [0.0, 1.0], "y": [1.0, 2.0], "y_std": 0.1} | change)


def test_an_indefinite_covariance_and_an_unknown_parameter_are_refused():
    table = {"t": [0.0, 1.0], "y": [1.0, 2.0], "y_std": 0.1}
    with pytest.raises(InputError, match="not positive definite"):
        run(table, covariance=np.array([[1.0, 2.0], [2.0, 1.0]]))
    with pytest.raises(InputError, match="'c' is not an input"):
        run(table, priors=Priors({"a": NORMAL, "c": NORMAL}))


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ({"rod": [3, 1]}, ["3", "1"]),
        ({"Rod No.": [3, 3], "id": [7.0, 8.0]}, ["7", "8"]),
        ({"rod": [3, 3]}, ["1", "2"]),
        ({"rod": [3, 1], "experiment": ["p", "q"]}, ["p", "q"]),
    ],
)
def test_a_label_column_names_the_experiments(labels, names):
    table = pd.DataFrame({"t": [0.0, 1.0], "y": [1.0, 2.0], "y_std": 0.1} | labels)
    assert read_experiments(table, Line()).names == names


def test_the_fewest_samples_hand_over_to_chains():
    posterior = run({"t": [1.0], "y": [2.5], "y_std": 0.3}, samples=100)
    assert posterior.method == "ensemble"
    assert_exact(posterior, [1.0], np.array([2.5]), 0.09 * np.eye(1))


def test_a_parameter_is_not_overwritten_by_the_samples_weight():
    model = Line()
    model.inputs = ("a", "weight", "t", "shift")
    priors = Priors({"a": NORMAL, "weight": NORMAL})
    with pytest.raises(InputError, match="cannot be called 'weight'"):
        run({"t": [1.0], "y": [2.5], "y_std": 0.3}, model, priors=priors)
