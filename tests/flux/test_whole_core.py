"""Forecasts, levels and the whole core, on a small made-up core whose truth is known."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from reactorml import FluxRegressor, InputError, load_model, save_model
from reactorml.api.flux import check_scans
from reactorml.files.flux.positions import read_layout
from reactorml.flux.cases import FluxCases
from reactorml.flux.layout.symmetry import examine_symmetry
from reactorml.flux.levels.fit import level_table
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.study import StudySettings, run_study

Z = np.linspace(0, 100, 26)
LAYOUT = pd.DataFrame(
    [("ABCDE"[y + 2] + str(x + 3), x, y) for y, x in product(range(-2, 3), repeat=2)],
    columns=["assembly", "x", "y"],
)
# All classes but the corners' have wires, most of them two or more.
MEASURED = ["C3", "C4", "B3", "B2", "D4", "D2", "C1", "E3", "A2", "B5", "E4", "D1"]
CYCLES = 14


def truth(tilt=0.0):
    """Every position in every cycle, without noise. Burnup flattens the core in z and in radius."""
    random, tables = np.random.default_rng(0), []
    for cycle, place in product(range(CYCLES), LAYOUT.itertuples()):
        bank = np.random.default_rng(cycle).uniform(-1, 1)
        low, high = sorted([abs(place.x), abs(place.y)])
        loading = np.random.default_rng([low, high]).normal(0, 0.08, 2)
        level = np.exp(loading[0] - (low**2 + high**2) * (0.06 - 0.002 * cycle) + tilt * place.x)
        height = Z / 50 - 1
        shape = (1 - (0.8 - 0.02 * cycle) * height**2) * (1 + (0.1 * bank + loading[1]) * height)
        state = {"cycle": f"M{cycle:02}", "burnup": 1.1 * cycle**1.1, "bank": bank}
        counts = level * shape / np.average(shape, weights=np.gradient(Z))
        tables.append(pd.DataFrame(state | {"assembly": place.assembly, "z": Z, "true": counts}))
    table = pd.concat(tables, ignore_index=True)
    wire, cycle = table.index // len(Z), pd.factorize(table["cycle"])[0]
    gains = random.normal(1, 0.004, wire.max() + 1)[wire] * random.uniform(1, 9, CYCLES)[cycle]
    return table.assign(counts=table["true"] * gains * random.normal(1, 0.005, len(table)))


TRUTH = truth()
SCANS = TRUTH[TRUTH["assembly"].isin(MEASURED)].drop(columns="true")
LATEST = SCANS["cycle"] == "M13"
NEXT = TRUTH[TRUTH["cycle"] == "M13"]
MEANS = NEXT.groupby("assembly")["true"].mean()
LEVELS = MEANS / MEANS[MEASURED].mean()
PEAK = NEXT.loc[NEXT["assembly"].isin(MEASURED), "true"].max() / MEANS[MEASURED].mean()


@pytest.fixture(scope="module")
def fitted():
    scans = SCANS[~LATEST].rename(columns={"z": "z (cm)"})
    return clone(FluxRegressor(symmetry="octant")).fit(scans, layout=LAYOUT)


def by_assembly(result):
    return result.profiles.set_index("assembly")


def test_later_cycles_are_forecast_better_than_by_the_last_trace():
    settings = StudySettings(test=5, refit=False, screen=False)
    evaluation = run_study(prepare_profiles(SCANS, settings), settings, 0, 1).evaluation
    metrics, scores = evaluation.metrics, evaluation.scores
    shapes = SCANS["counts"].to_numpy().reshape(CYCLES, len(MEASURED), -1)
    shapes = shapes / shapes.mean(axis=2, keepdims=True)
    copied = 100 * np.sqrt(np.mean(np.diff(shapes, axis=0)[-5:] ** 2, axis=2)).mean()
    assert metrics["nrmse_last"] == pytest.approx(copied)
    assert metrics["baseline_crps"] == scores[["mean_shape_crps", "last_trace_crps"]].mean().min()
    assert metrics["nrmse_blind"] < 1
    assert metrics["coverage"] > 0.92
    assert metrics["width"] < 0.05
    assert metrics["level_error"] < 0.8
    assert scores.loc[scores["cycle"] == "M13", "in_domain"].all()


def test_one_more_step_of_burnup_is_in_domain_and_no_bound_is_negative(fitted):
    last = SCANS.loc[~LATEST, "burnup"].max()
    rows = pd.DataFrame({"assembly": "C3", "bank": 0.0, "burnup": [last + 1.5, 3 * last, 1e4]})
    table = fitted.predict(rows)
    assert table.groupby("burnup")["in_domain"].all().tolist() == [True, False, False]
    assert table["lower"].min() == 0


def test_positions_never_measured_follow_their_partners_or_get_wide_bands(fitted):
    table = fitted.predict(NEXT.drop(columns="counts"))
    table["error"] = table["mean"] - table["true"] / table["assembly"].map(MEANS)
    found = table.groupby("assembly").first()
    corners = found.index.isin(["A1", "A5", "E1", "E5"])
    np.testing.assert_allclose(found["level"][~corners], LEVELS[~corners], rtol=0.012)
    assert table.groupby("assembly")["error"].std()[~corners].max() < 0.012
    assert LEVELS.between(found["level_lower"], found["level_upper"]).mean() > 0.9
    widths = found["level_upper"] / found["level_lower"] - 1
    assert widths[corners].min() > 3 * widths[~corners].max()
    assert found["std"][corners].min() > 1.5 * found["std"][~corners].max()


def test_the_bound_on_the_peak_lies_just_above_the_truth(fitted):
    (core,) = fitted.predict_core(NEXT).itertuples()
    assert PEAK <= core.peaking_3d_bound < 1.03 * PEAK
    assert core.radial_peaking == pytest.approx(LEVELS[MEASURED].max(), rel=0.01)
    assert LEVELS[core.radial_assembly] == pytest.approx(LEVELS.max())
    assert core.whole_core_peaking_3d_bound > NEXT["true"].max() / MEANS.mean()


def test_a_gain_error_and_a_swap_are_named(fitted):
    scans = SCANS[LATEST]
    assert check_scans(fitted, scans).not_passed == 0
    raised = scans.assign(counts=scans["counts"] * np.where(scans["assembly"] == "D4", 1.06, 1))
    wires = by_assembly(check_scans(fitted, raised))
    assert wires.loc[wires["faults"] != "", "faults"].to_dict() == {"D4": "wrong level"}
    found = wires.loc["D4", ["level", "measured_level"]].tolist()
    assert found == pytest.approx([LEVELS["D4"], 1.06 * LEVELS["D4"]], rel=0.012)
    swapped = check_scans(fitted, scans.replace({"assembly": {"C3": "A2", "A2": "C3"}}))
    assert set(swapped.summary["assembly"]) == {"A2", "C3"}
    assert "A2 and C3 have each other's levels" in repr(swapped)


def test_a_few_wires_give_the_whole_core_and_say_what_to_measure(fitted, tmp_path):
    few = SCANS[LATEST & SCANS["assembly"].isin(["A2", "B5", "E3", "C1"])]
    result = check_scans(fitted, few, limits={"peaking_3d": PEAK})
    wires, (cycle,) = by_assembly(result), result.cycles.itertuples()
    assert (len(wires), wires["measured"].sum()) == (len(LAYOUT), 4)
    np.testing.assert_allclose(wires["level"][MEASURED], LEVELS[MEASURED], rtol=0.012)
    assert cycle.peaking_3d == pytest.approx(PEAK, rel=0.015)
    peaks = NEXT.groupby("assembly")["true"].max()
    assert peaks[cycle.measure_next.split("; ")[0]] == pytest.approx(peaks[MEASURED].max())
    assert (cycle.within_limits, result.not_passed) == (False, 1)
    assert "may be exceeded" in result._repr_html_()
    result.write_report(tmp_path / "report.html")
    assert "Axial position z (cm)" in (tmp_path / "report.html").read_text()


def test_a_saved_model_checks_as_the_estimator_does_in_any_unit(fitted, tmp_path):
    scans, folder = SCANS[LATEST], save_model(fitted, tmp_path / "model")
    expected = check_scans(fitted, scans).profiles
    scans.assign(z=scans["z"] * 10).rename(columns={"z": "z (mm)"}).to_csv("mm.csv", index=False)
    for model in (folder, load_model(folder)):
        pd.testing.assert_frame_equal(check_scans(model, "mm.csv").profiles, expected, rtol=1e-3)


def test_traces_that_were_normalised_alone_have_no_levels(fitted):
    alone = SCANS["counts"] / SCANS.groupby(["cycle", "assembly"])["counts"].transform("max")
    scans = SCANS.assign(counts=alone)
    result = check_scans(fitted, scans[LATEST])
    assert result.not_passed == 0
    assert "normalised alone" in repr(result)
    shapes_only = FluxRegressor(screen=False).fit(scans)
    assert "level" not in shapes_only.predict(scans[:1])
    with pytest.raises(InputError, match="no levels"):
        shapes_only.predict_core(NEXT)


@pytest.mark.parametrize(("tilt", "holds"), [(0.005, True), (0.05, False)])
def test_a_tilt_is_measured_and_a_large_one_refutes_the_symmetry(tilt, holds):
    scans = truth(tilt).drop(columns="true").query("abs(z - 50) < 20")
    diagonal = scans[scans["assembly"].isin(["A1", "A5", "E1", "E5"])]
    shapes = to_shapes(prepare_profiles(diagonal, StudySettings()))
    layout = read_layout(LAYOUT).starting_with(shapes.assemblies)
    test = examine_symmetry(layout, "octant", shapes, level_table(shapes, shapes.assemblies))
    assert test.holds == holds
    expected = np.exp(2 * tilt * np.array([1, -1, -1, 1])) / np.cosh(2 * tilt)
    np.testing.assert_allclose(test.tilts.mean(), expected, atol=0.003)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (None, "needs the core's layout"),
        (LAYOUT[LAYOUT["assembly"] != "C3"], "lacks the assembly 'C3'"),
        (LAYOUT.assign(x=0), "one place"),
        (LAYOUT.replace({"A1": "a2"}), "a new name"),
        (LAYOUT.drop(columns="y"), "no column 'y'"),
    ],
)
def test_a_bad_layout_is_named(layout, message):
    with pytest.raises(InputError, match=message):
        FluxRegressor(symmetry="octant").fit(SCANS, layout=layout)


def test_a_grid_search_prefers_the_state_that_matters():
    scans = SCANS[SCANS["assembly"].isin(MEASURED[:4])]
    split = [np.flatnonzero(scans["cycle"] < "M12"), np.flatnonzero(scans["cycle"] >= "M12")]
    grid = {"state": [["burnup"], ["burnup", "bank"]]}
    best = GridSearchCV(FluxRegressor(screen=False), grid, cv=[split]).fit(scans).best_estimator_
    assert best.state == ["burnup", "bank"]
    mean, std = best.predict(scans[:5], return_std=True)
    np.testing.assert_array_equal([mean, std], best.predict(scans[:5])[["mean", "std"]].T)


def test_a_reload_supersedes_earlier_cycles_and_a_mistyped_burnup_does_not():
    late = SCANS["cycle"] >= "M10"
    restarted = SCANS.assign(burnup=SCANS["burnup"] - 13 * late)
    reloaded = restarted.assign(counts=SCANS["counts"] * np.where(late, 0.2 + SCANS["z"] / 50, 1))
    counts = [
        FluxCases(prepare_profiles(scans, StudySettings())).superseded().sum()
        for scans in (restarted, reloaded)
    ]
    assert counts == [0, 10]


def test_a_champion_is_scored_alike_on_scans_in_another_unit(fitted):
    def cases(scans):
        return FluxCases(prepare_profiles(scans, StudySettings()))

    given = cases(SCANS.assign(z=SCANS["z"] * 10)).profiles
    millimetres, seconds = (FluxCases(replace(given, units={"z": unit})) for unit in ("mm", "s"))
    scores = [one.score(fitted.model_, np.array([13])) for one in (cases(SCANS), millimetres)]
    pd.testing.assert_frame_equal(*scores, rtol=1e-3)
    assert not seconds.suit(fitted.scorecard())


def test_a_cycle_without_a_peak_is_not_within_limits(fitted):
    result = check_scans(fitted, SCANS[LATEST].eval("z = z / 100"), limits={"peaking_3d": 9})
    assert result.cycles["within_limits"].tolist() == [False]
