from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reactorml.reports.flux.training.accuracy import coverage_section
from reactorml.reports.flux.training.bands import pick_profiles
from reactorml.reports.flux.training.findings import training_findings
from reactorml.reports.flux.training.page import training_report


def test_a_good_model_raises_no_worry(core, evaluate):
    findings = training_findings(evaluate(*core))
    assert not any(finding.worrying for finding in findings)
    text = " ".join(finding.text for finding in findings)
    assert "8.00% on average (NRMSE), over 15 profiles from 5 held-out cycles" in text
    assert "11.00% without clusters, 8.50% with them" in text
    assert "15.0%, for C1 in cycle 30" in text


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"coverage": 0.8}, "80.0% of the held-out points: they are too narrow"),
        ({"coverage": 0.999}, "too wide"),
        ({"coverage": np.tile([0.8, 1, 1], 5)}, "1 of 3 assemblies: A1 (80.0%)"),
        ({"coverage": np.repeat([1, 0.8, 1, 1, 1], 3)}, "1 of 5 cycles: 27 (80.0%)"),
        ({"nrmse_baseline": 7.0}, "no better than each position's mean shape (7.00%)"),
        ({"crps": 0.03}, "CRPS 0.03 against 0.02"),
    ],
)
def test_each_weakness_is_a_worry(core, evaluate, changes, words):
    (worry,) = [f.text for f in training_findings(evaluate(*core, **changes)) if f.worrying]
    assert words in worry


@pytest.mark.parametrize("limit", [2, 3, 10])
@pytest.mark.parametrize("n_profiles", [1, 2, 5, 85])
def test_a_bounded_choice_keeps_the_typical_and_the_worst(limit, n_profiles):
    errors = np.random.default_rng(0).permutation(n_profiles)
    picked = pick_profiles(pd.DataFrame({"nrmse_blind": errors}), limit)["nrmse_blind"]
    assert picked.nunique() == len(picked) == min(limit, n_profiles)
    assert abs(picked.iloc[0] - np.median(errors)) <= 0.5
    assert picked.max() == errors.max()


def test_coverage_by_height_finds_where_the_band_misses(core, evaluate):
    evaluation = evaluate(*core)
    evaluation.points.loc[evaluation.points["z"] > 30, "upper"] = 0.0
    blind, assigned = coverage_section(evaluation).blocks[1].data
    np.testing.assert_array_equal(blind["y"], np.where(blind["x"] > 30, 0, 100))
    np.testing.assert_array_equal(assigned["y"], 100)


def test_the_browser_draws_the_chosen_measurements(core, evaluate, open_report):
    shapes, _ = core
    html = training_report(evaluate(*core), *core, "synthetic", "default")
    assert html == training_report(evaluate(*core), *core, "synthetic", "default")
    report = open_report(html)
    assert report.page.locator("#section-1 path.box").count() == 3 * 3
    report.choose("Assembly", "C1")
    report.choose("Held-out cycle", "30 (NRMSE 15.0%, worst)")
    drawn = report.page.locator("#section-2 .plot:visible").evaluate(
        "plot => Array.from(plot._fullData.find(trace => trace.name === 'Measured').y)"
    )
    np.testing.assert_allclose(drawn, shapes.values[-1], rtol=1e-6)


def test_cycles_are_listed_oldest_first(core, evaluate):
    evaluation = evaluate(*core)
    evaluation = replace(evaluation, scores=evaluation.scores[::-1])
    html = training_report(evaluation, *core, "measured", "default")
    assert "trained without 26, 27, 28, 29 and 30." in html


def test_what_the_model_and_data_lack_is_left_out(core, evaluate):
    evaluation = evaluate(*core, noise_floor=np.nan)
    evaluation = replace(evaluation, clusters_used=dict.fromkeys(core[1], 1), length_scales={})
    html = training_report(evaluation, *core, "measured", "default")
    assert "No noise floor is shown" in html
    assert "uses none of the clusters" in html
    for absent in ("Noise floor", "Assigned", "Without clusters", "Length scale", "nan%"):
        assert absent not in html
