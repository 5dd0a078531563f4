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


def test_the_learning_curve_is_put_in_words():
    curve = pd.DataFrame(
        {"output": ["a", "a", "b", "b"], "runs": [50, 100] * 2, "rmse": [4, 3, 1, 0.99]}
    )
    paying, flat = (finding.text for finding in more_runs_findings(curve))
    assert paying.startswith("More runs would pay for a")
    assert "25%" in paying
    assert flat.startswith("More runs would hardly pay for b")
