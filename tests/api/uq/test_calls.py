"""The Python calls, on a line whose answers are known in closed form."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from reactorml.api.uq import assimilate, propagate
from reactorml.errors import InputError
from reactorml.surrogate.estimator import SurrogateRegressor
from reactorml.surrogate.study import StudySettings

NORMAL = {"distribution": "normal", "mean": 1.0, "std": 0.5}
PRIORS = {"a": NORMAL, "b": NORMAL}
MEASURED = pd.DataFrame({"t": [0.0], "heat": [2.0], "heat_std": [0.5]})
QUICK = {"samples": 4000, "sobol_samples": 64}


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, t=2: a + b * t,
        lambda a, b, t=2, label="option": math.fsum([a, b * t]),
        lambda a, b, t=2.0: np.sum([a, b * t]),
        lambda a, b, t=2: {"y": a + b * t, "z": 1},
        lambda cases: pd.DataFrame({"y": cases["a"] + 2 * cases["b"]}),
        lambda **case: case["a"] + 2 * case["b"],
    ],
)
def test_a_function_may_be_written_in_any_usual_way(function):
    expected = propagate(lambda a, b: a + 2 * b, PRIORS, **QUICK).metrics
    assert expected["std.y"] == pytest.approx(0.5 * 5**0.5, rel=0.05)
    found = propagate(function, PRIORS, **QUICK).metrics
    assert found["mean.y"] == pytest.approx(expected["mean.y"])
    assert found["q99.y"] == pytest.approx(expected["q99.y"])


@pytest.mark.parametrize("spread", [{}, {"t_std": 0.1}])
def test_a_function_of_a_table_gets_the_inputs_and_no_measured_value(spread):
    def line(cases):
        assert "heat" not in cases
        return cases["a"] + cases["b"] * cases["t"]

    result = assimilate(line, PRIORS, MEASURED.assign(**spread), samples=10_000)
    assert result.summary["mean"][0] == pytest.approx(1.5, abs=0.04)


def test_a_case_that_math_refuses_is_a_failed_run():
    result = propagate(lambda a, b: math.sqrt(a - 1), PRIORS, **QUICK)
    assert result.metrics["failed_runs"] == pytest.approx(2000, abs=130)


def test_a_posterior_goes_on_to_a_propagation_as_an_object_or_a_folder(tmp_path):
    def line(a, b, t):
        return a + b * t

    result = assimilate(line, PRIORS, MEASURED, random_state=3, n_jobs=1, samples=20_000)
    assert result.summary["name"].tolist() == ["a", "b", "heat[1]"]
    assert result.summary["mean"][0] == pytest.approx(1.5, abs=0.02)
    result.write(tmp_path / "calibrated")
    one, other = (
        propagate(line, {"t": 1}, posterior=posterior, **QUICK)
        for posterior in (result, tmp_path / "calibrated")
    )
    assert one.metrics["mean.y"] == pytest.approx(2.5, abs=0.05)
    assert one.metrics == pytest.approx(other.metrics)


def test_a_fitted_estimator_is_a_model_and_its_result_shows_text_as_text(tmp_path):
    x = pd.DataFrame(np.random.default_rng(0).uniform(-2, 4, (60, 2)), columns=["a", "b"])
    estimator = SurrogateRegressor(StudySettings(candidates=["linear"], folds=2))
    with pytest.raises(InputError, match="not fitted"):
        propagate(estimator, PRIORS)
    estimator.fit(x, pd.DataFrame({"<i>y": x["a"] + 2 * x["b"]}))
    result = propagate(estimator, PRIORS, limits={"<i>y": 3}, **QUICK)
    assert result.exceedance["probability"][0] == pytest.approx(0.5, abs=0.04)
    assert "&lt;i&gt;y has mean" in result._repr_html_()
    assert "<i>" not in result._repr_html_()
    result.write_report(tmp_path / "new" / "page.html")
    assert "y has mean" in (tmp_path / "new" / "page.html").read_text()


def test_mistakes_are_named():
    with pytest.raises(InputError, match="Did you mean 'samples'"):
        propagate(lambda a, b: a, PRIORS, sample=1000)
    with pytest.raises(InputError, match="needs a value for t"):
        propagate(lambda a, b, t: a, PRIORS)


def test_the_calls_start_no_mlflow():
    program = (
        "import sys; from reactorml.api.uq import propagate\n"
        "propagate('fuel-rod', {'gap_width': 1e-4}, samples=100)\n"
        "assert 'mlflow' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_surrogate_with_three_labels_is_propagated():
    offsets = {"Zr4": 0, "M5": 10, "FeCrAl": 30}
    runs = pd.DataFrame({"clad": list(offsets) * 10, "a": np.random.default_rng(0).random(30)})
    runs["y"] = 100 * runs["a"] + runs["clad"].map(offsets)
    model = SurrogateRegressor(candidates=["linear"], folds=2, n_jobs=1).fit(runs, "y")
    priors = {"clad": "Zr4", "a": {"distribution": "uniform", "low": 0.25, "high": 0.75}}
    result = propagate(model, priors, **QUICK)
    assert result.summary["mean"][0] == pytest.approx(50, abs=4 * 14.4 / math.sqrt(4000))
    assert not result.inputs["outside"].any()
    assert result.inputs.set_index("input").loc["clad", "source"].endswith(": Zr4")
