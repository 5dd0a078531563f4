import numpy as np
import pandas as pd

from reactorml.reports.surrogate.search import more_runs_findings
from reactorml.reports.surrogate.training import training_report
from reactorml.surrogate.runs.table import prepare_runs
from reactorml.surrogate.study import StudySettings, run_study

MARKED = "<b>noise</b>"


def report(outputs, **options):
    a, b, noise = np.random.default_rng(0).uniform(size=(3, 150))
    heat = np.where(a > 0.95, np.nan, 3 + a + b**2)
    frame = pd.DataFrame({"a": a, "b": b, "heat": heat, MARKED: noise})
    settings = StudySettings(inputs=["a", "b"], outputs=outputs, refit=False, **options)
    runs = prepare_runs(frame, settings)
    return training_report(run_study(runs, settings, 0, 1), runs, "simulated")


def test_the_default_report_names_what_is_wrong(open_report):
    opened = open_report(report(["heat", MARKED], trials=1, folds=2, test=0))
    opened.choose("Output", MARKED)
    text = opened.page.inner_text("body")
    for expected in (f"R2 is below 0.9 for {MARKED}", "Failed runs", "blend", "1 complete"):
        assert expected in text


def test_the_papers_report_shows_its_figures(open_report):
    opened = open_report(report(["heat"], method="paper", steps=20, compare=False))
    text = opened.page.inner_text("body")
    for expected in ("The network kept is elu-sigmoid", "1.47", "30.3", "Figure 4"):
        assert expected in text


def advice(errors, y=None):
    x = np.repeat(np.random.default_rng(0).random((40, 2)), 1 if y is None else 2, axis=0)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] if y is None else y})
    curve = pd.DataFrame({"output": "y", "runs": [500, 1000, 2000, 4000], "rmse": errors})
    findings = more_runs_findings(curve, prepare_runs(frame, StudySettings(outputs="y")))
    return " ".join(finding.text for finding in findings)


def test_the_learning_curve_is_put_in_words_and_noise_needs_evidence():
    assert advice([64, 16, 4, 1]).startswith("More runs would pay: twice as many would probably")
    assert "scatter" not in advice([1, 1, 1, 1])
    noisy = advice([1, 1, 1, 1], np.random.default_rng(1).normal(0, 1.1, 80))
    assert noisy.startswith("More runs would hardly pay")
    assert "repeated runs differ" in noisy


def test_the_report_of_curves_draws_three_with_their_units(open_report):
    a, b, time = np.random.default_rng(0).random(20), np.arange(20) % 7 / 7, np.linspace(0, 1, 9)
    cases = pd.DataFrame({"run": range(20), "a": a, "b": b + a / 9})
    frame = cases.merge(pd.DataFrame({"time": time}), how="cross").eval("y = 5 + a * time + b")
    frame.attrs["units"] = {"time": "h", "y": "K"}
    settings = StudySettings(outputs="y", candidates=["linear"])
    runs = prepare_runs(frame, settings)
    opened = open_report(training_report(run_study(runs, settings, 0, 1), runs, "simulated"))
    text = opened.page.inner_text("body")
    for expected in ("The best of the 20", "The median of", "The worst of", "y (K)", "time (h)"):
        assert expected in text
