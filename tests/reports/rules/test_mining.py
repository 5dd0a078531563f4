from dataclasses import replace

import numpy as np
import pandas as pd

from reactorml.reports.rules.mining import mining_report
from reactorml.reports.rules.traces import MAX_POINTS, trace_figure
from reactorml.rules.log.building import build_log
from reactorml.rules.log.series import Log, Series
from reactorml.rules.mining.rule import Rule
from reactorml.rules.study import StudySettings, run_study

PUMP = "<b>pump</b>"


def test_the_page_shows_families_occurrences_and_what_was_not_found(open_report):
    generator, time = np.random.default_rng(0), np.arange(4000)
    starts = np.cumsum(generator.integers(90, 200, 20))
    since = time[:, None] - starts
    table = {
        "time": time,
        PUMP: ((since >= 0) & (since < 40)).any(axis=1),
        "idle": 0,
        "level": 10 * ((since >= 0) & (since < 25))[:, 1:].any(axis=1) + generator.random(4000),
        "pressure": generator.normal(size=4000),
    }
    states = [
        {"name": "High", "signal": "level", "method": "threshold", "limit": 5, "max_lag": 20},
        {"name": "Surge", "signal": "pressure", "max_lag": 7},
    ]
    settings = StudySettings(states=states)
    log = build_log({"log": pd.DataFrame(table)}, settings)
    study = run_study(log, settings, 0, 1)
    parent = study.model.rules[0]
    longer = {"antecedent": [[f"{PUMP}:1->0"], *parent.antecedent], "parent": f"{PUMP}:0->1"}
    model = study.model.model_copy(update={"rules": [Rule(**dict(parent) | longer), parent]})
    report = open_report(mining_report(replace(study, mined=model.match(log)), "synthetic"))

    findings = report.page.inner_text("#findings")
    for text in (f"{PUMP} goes from 0 to 1", "order is unknown", "not cause", "concerns pressure"):
        assert text in findings
    assert report.page.locator("#section-1 tbody td:first-child").all_inner_texts() == ["2", "1"]
    report.choose("Rule", f"2. {PUMP} goes from 0 to 1 \N{RIGHTWARDS ARROW} High:0->1")
    counter_examples = report.page.locator("figure:visible", has_text="did not follow")
    assert counter_examples.locator("td").last.inner_text() == str(starts[0])
    assert "0 to 7" in report.page.inner_text("#section-3")
    assert "idle" in report.page.inner_text("#section-5")


def test_a_thinned_trace_keeps_its_peak_and_stays_in_its_batch():
    times = np.arange(4000.0)
    values = np.select([times == 1203, times >= 2000], [7.0, 99.0])
    bounds = np.array([[0.0, 1999.0], [2000.0, 3999.0]])
    log = Log(["a", "b"], bounds, 1.0, False, {"level": Series(times, values)}, {})
    firings = pd.DataFrame({"time": [1000.0], "batch": [0], "outcome": ["hit"], "lag": [203.0]})
    hits, misses = trace_figure(log, "level", firings, window=900).data
    peak = np.nanargmax(hits["y"])
    assert (hits["x"][peak], hits["y"][peak]) == (203 / 60, 7)  # minutes
    assert len(hits["x"]) <= MAX_POINTS + 1
    assert len(misses["x"]) == 0
    many = trace_figure(log, "level", pd.concat([firings] * 29), window=5)
    assert many.layout["annotations"][0]["text"] == "The event followed (29; 25 drawn)"
