"""`surrogate campaign` and `suggest`, with a real code, and their Python calls."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import reactorml
from reactorml.api.campaign.settings import SuggestSettings
from reactorml.errors import InputError
from reactorml.simulators.fuel_rod import FuelRod
from reactorml.workflows.uq.campaign import RecordedCampaignSettings, campaign
from reactorml.workflows.uq.suggest import suggest

PROJECT = Path(__file__).parents[3] / "projects/ifa432"
NORMAL = {"distribution": "normal", "mean": 0, "std": 1}
COMMAND = "sh sim.sh {a:.3f} {b} {c}"
QUICK = {"analysis": {"samples": 20_000, "sobol_samples": 256}, "training": {"folds": 2}}


@pytest.fixture(autouse=True)
def code(workspace, monkeypatch):
    """T = 3 a + 4 b + c, in K. It notes each call, and stops its supervisor at the call `stop`."""
    monkeypatch.setenv("HERE", str(workspace))
    Path("priors.yaml").write_text(json.dumps({"a": NORMAL, "b": NORMAL, "c": 300}))
    Path("sim.sh").write_text(
        'if [ "$(wc -l < "$HERE/calls")" = "$STOP" ]; then kill $PPID; exit; fi\n'
        'echo "$1 $2" >> "$HERE/calls"\n'
        'awk "BEGIN { printf \\"T = %.9f K\\", 3 * $1 + 4 * $2 + $3 }"\n'
    )
    Path("calls").touch()


def calls():
    return Path("calls").read_text().splitlines()


def test_a_limit_campaign_resumes_registers_and_goes_on(monkeypatch):
    def run(**more):
        given = {"command": COMMAND, "outputs": ["T"], "limits": {"T (degC)": 36.85}, "jobs": 1}
        settings = RecordedCampaignSettings(**given | QUICK | more, tolerance=0)
        campaign(Path("priors.yaml"), Path("out"), settings)
        return pd.read_csv("out/runs.csv")

    monkeypatch.setenv("STOP", "9")
    with pytest.raises(InputError, match="stopped from outside"):
        run(runs=14)
    monkeypatch.delenv("STOP")
    runs = run(runs=16, batch=3)
    assert len(calls()) == len(set(calls())) == len(runs) == 16
    np.testing.assert_allclose(runs["T"], 3 * runs.a + 4 * runs.b + runs.c)
    found = pd.read_csv("out/exceedance.csv").iloc[0]
    assert found.limit == pytest.approx(310)
    assert found.lower < ndtr(-2) < found.upper < 1.3 * found.lower
    assert "Runs of the code" in Path("out/report.html").read_text()
    model = reactorml.load_model("models:/campaign@latest")
    assert model.predict(pd.DataFrame({"a": [1], "b": [1]}))["T"][0] == pytest.approx(307, abs=0.01)
    again = reactorml.propagate(model, "priors.yaml", limits={"T": 310}, **QUICK["analysis"])
    assert again.exceedance.loc[0, "lower"] < ndtr(-2) < again.exceedance.loc[0, "upper"]
    assert model.runs.for_limits

    settings = SuggestSettings(size=3, limits={"T": 290})
    suggest("out/model", Path("priors.yaml"), Path("next.csv"), settings)
    cases = pd.read_csv("next.csv")
    # One case in six from the priors would come as near.
    np.testing.assert_allclose(3 * cases.a + 4 * cases.b + cases.c, [290] * 3, atol=5)


def test_few_rod_runs_reproduce_table_5():
    rod = FuelRod()
    result = reactorml.campaign(
        lambda **case: rod.means(np.array([[case[name] for name in rod.inputs]]))[0, 0],
        PROJECT / "assimilation-priors.yaml",
        measurements=PROJECT / "measurements-exact-power.csv",
        runs=100,
        analysis={"samples": 20_000},
        training={"folds": 2},
    )
    published = pd.read_csv(PROJECT / "published-posteriors.csv", index_col=["source", "name"])
    paper = published.loc["Paper: OFFBEAT", "mean"].iloc[:5]
    means = result.summary.set_index("name")["mean"]
    np.testing.assert_allclose(means[paper.index], paper, atol=0.01)
    assert result.settled and set(result.runs.volume_power) == {358e6, 368e6}


def test_measurements_give_the_conditions_and_may_be_in_another_unit():
    # T = 3 a + 4 b + c is 313 K at a = 1 and 316 K at a = 2, for b = 2.5.
    table = {"rod": [3, 7], "a": [1, 2], "a_std": 0.01, "T (degC)": [39.85, 42.85], "T_std": 0.1}
    result = reactorml.campaign(
        COMMAND,
        {"b": NORMAL, "c": 300},
        measurements=pd.DataFrame(table),
        runs=12,
        analysis={"effective_samples": 200},
        training={"folds": 2},
    )
    assert result.summary.set_index("name")["mean"]["b"] == pytest.approx(2.5, abs=0.01)
    assert list(result.runs) == ["b", "c", "a", "T"]


def test_earlier_runs_count_and_a_crash_is_one_failed_run():
    def code(a, b):
        return {"y": a * b + 1 / (a < 1.5)}

    priors = reactorml.Priors(a=NORMAL, b=NORMAL)
    start = pd.DataFrame(
        {"a": [2, 0, 1, -1, 0.5], "b": [0, 0, 1, 2, -2], "y": [-9999, 1, 2, -1, 0]}
    )
    training = {"candidates": ["gp"], "folds": 2}
    result = reactorml.campaign(code, priors, runs=15, start=start, training=training, tolerance=0)
    assert len(result.runs) == 20 and result.runs.a[:5].tolist() == start.a.tolist()
    assert result.runs.y.isna().tolist() == (result.runs.a >= 1.5).tolist()
    assert (result.failures.row - 2).tolist() == np.flatnonzero(result.runs.a >= 1.5).tolist()
    assert result.failures.reason[1:].str.startswith("ZeroDivisionError").all()
    assert result.model.predict(pd.DataFrame({"a": [0.5], "b": [1]})) == pytest.approx(1.5, abs=0.1)


def test_runs_that_give_no_answer_are_kept():
    result = reactorml.campaign(lambda a: 1.0, {"a": NORMAL}, runs=10, limits={"y": 2})
    assert len(result.runs) == 10 and result.analysis is None
    assert "no output varies" in result.problem


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"outputs": []}, "must know its outputs"),
        ({"limits": {"Tmax": 1}}, "no output 'Tmax'"),
        ({"limits": {"T": 1}, "analysis": {"sample": 1}}, "sample"),
        ({"training": {"trails": 1}}, "trails"),
        ({"measurements": pd.DataFrame({"T": [1.0]})}, "no uncertainty"),
        ({"measurements": pd.DataFrame({"T": [1], "T_std": [1], "d": [0.5]})}, "column 'd'"),
        ({"start": pd.DataFrame({"a": [0], "b": [0], "c": [1], "T": [1]})}, "fix c at 300"),
        ({"code": "sh sim.sh {a} 1 {c}"}, "does not receive b"),
        ({"code": lambda a, b, c, d: 0}, "cannot be called"),
    ],
)
def test_mistakes_are_reported_before_any_run(keywords, message):
    given = {"code": COMMAND, "priors": "priors.yaml", "runs": 10, "outputs": ["T"]}
    with pytest.raises(InputError, match=message):
        reactorml.campaign(**given | keywords)
    assert not calls()
