from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.flux.check.diagnosis import Fit
from reactorml.flux.check.peers import check_peers
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.spread import Expectation
from reactorml.flux.check.wire import Wire
from reactorml.flux.checking import check_scans
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.medians import median, median_of_others
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train
from reactorml.simulators.wires.scans import WireSettings, simulate_campaign

POSITIONS = "B3 B4 B5 B6 B7 C4 C5 C6 D4 D5 D6 F4 F5 H3"
CONTROL, FUEL = 6, 9


@pytest.fixture(scope="module")
def campaign():
    size = {"cycles": 46, "points": 60, "positions": POSITIONS, "counts": 5000}
    return simulate_campaign(WireSettings(**size, missing=0, displaced=0.015, seed=3))


@pytest.fixture(scope="module")
def profiles(campaign):
    return prepare_profiles(campaign.scans, FluxSettings())


@pytest.fixture(scope="module")
def training(profiles):
    return train(
        profiles.select(np.isin(profiles.cycle, profiles.cycles[:36])), FluxSettings(), 0, 1
    )


@pytest.fixture(scope="module")
def new(campaign, profiles, training):
    """The sound wires of unseen cycles inside the training range."""
    bank, seen = profiles.state["bank_position"], training.model.domain.states
    unseen = np.isin(profiles.cycle, profiles.cycles[36:]) & bank.between(seen.min(), seen.max())
    return (unseen & (campaign.truth["shift"] == 0) & ~campaign.truth["outlier"]).to_numpy()


@pytest.fixture(scope="module")
def cycle(profiles, new):
    whole = pd.Series(new).groupby(profiles.cycle).all()
    return profiles.select(profiles.cycle == whole.idxmax())


@pytest.fixture
def check(training):
    return lambda scans, **settings: check_scans(training.model, scans, CheckSettings(**settings))


def changed(scans, row, values):
    table = scans.values.copy()
    table[row] = values
    return replace(scans, values=table)


def curve(result, assembly, column):
    return result.points.loc[result.points["assembly"] == assembly, column].to_numpy()


def coverage(result):
    points = result.points.dropna(subset="measured")
    return points["measured"].between(points["lower"], points["upper"]).mean()


def test_sound_wires_pass_and_lie_in_their_bands(check, profiles, new):
    result = check(profiles.select(new))
    assert result.profiles["ok"].mean() >= 0.96
    assert 0.92 <= coverage(result) <= 0.98


def test_a_lone_wire_falls_back_on_the_state_with_wider_bands(check, profiles, new):
    scans = profiles.select(new)
    together, alone = check(scans), check(scans.select(scans.assembly == "D5"))
    widths = [np.mean(curve(r, "D5", "upper") - curve(r, "D5", "lower")) for r in (together, alone)]
    assert widths[1] > 1.3 * widths[0]
    assert coverage(alone) >= 0.88


def test_expected_ignores_the_wires_own_values(check, cycle):
    other = cycle.values[FUEL, ::-1] * np.linspace(0.5, 2, 60)
    before, after = check(cycle), check(changed(cycle, FUEL, other))
    np.testing.assert_allclose(curve(after, "D5", "expected"), curve(before, "D5", "expected"))
    assert after.profiles["ok"].tolist() == [row != FUEL for row in range(len(cycle))]
    assert np.abs(curve(after, "D6", "expected") - curve(before, "D6", "expected")).max() < 0.02


@pytest.mark.parametrize(
    ("fault", "row", "spoil"),
    [
        ("displaced", FUEL, lambda v, i: np.interp(i - 3.4, i, v)),
        ("reversed", CONTROL, lambda v, i: v[::-1]),
        ("spikes", FUEL, lambda v, i: v * np.where(i == 20, 5, 1)),
        ("dropouts", FUEL, lambda v, i: v * ((i < 20) | (i > 24))),
        ("missing stretch", FUEL, lambda v, i: np.where(i < 12, np.nan, v)),
        ("unknown shape", FUEL, lambda v, i: v * (1 + 0.3 * np.sin(i / 3))),
    ],
)
def test_faults_are_named_and_repaired(check, cycle, fault, row, spoil):
    sound = cycle.values[row]
    result = check(changed(cycle, row, spoil(sound, np.arange(60))))
    found = result.profiles.iloc[row]
    assert (found["faults"], found["ok"]) == (fault, False)
    assert found["shift"] == pytest.approx(3.4 * (fault == "displaced"), abs=0.7)
    error = curve(result, found["assembly"], "repaired") - sound / sound.mean()
    assert np.sqrt(np.mean(error**2)) < 0.035
    if fault in ("spikes", "dropouts"):
        measured = curve(result, "D5", "measured")
        np.testing.assert_allclose(measured[30:], sound[30:] / sound.mean(), rtol=0.005)


def test_a_shared_tilt_is_one_change_of_the_core(check, cycle):
    result = check(replace(cycle, values=cycle.values * np.linspace(0.6, 1.4, 60)))
    assert result.cycles["core_state_changed"].all()
    assert not check(cycle).cycles["core_state_changed"].any()
    assert result.profiles["ok"].all()


def test_an_absent_wire_is_estimated(check, cycle):
    result = check(cycle.select(np.arange(len(cycle)) != FUEL))
    assert result.profiles.query("not measured")["assembly"].tolist() == ["D5"]
    np.testing.assert_allclose(
        curve(result, "D5", "repaired"), curve(check(cycle), "D5", "expected")
    )


def test_draws_cover_the_true_peaking_factor(check, campaign, profiles, new):
    result = check(profiles.select(new))
    rows = np.flatnonzero(result.profiles["measured"])
    limits = np.array(
        [np.quantile(result.draws(r, 200, 0)[1].max(1), [0.025, 0.975]) for r in rows]
    )
    truth = campaign.shapes[new].max(axis=1)
    assert np.mean((limits[:, 0] <= truth) & (truth <= limits[:, 1])) >= 0.88
    assert np.median(np.diff(limits)) < 0.06


def test_another_grid_gives_the_same_verdicts(check, cycle):
    coarse = replace(cycle, z=cycle.z[:, 1::2], values=cycle.values[:, 1::2], noise=None)
    assert check(coarse).profiles["ok"].all()


def test_no_verdict_on_another_unit_or_an_unknown_assembly(check, cycle):
    inches = check(replace(cycle, z=cycle.z / 2.54))
    assert inches.profiles["ok"].isna().all()
    assert "unit" in inches.notes[0]
    renamed = check(replace(cycle, assembly=np.where(cycle.assembly == "D5", "X1", cycle.assembly)))
    assert renamed.profiles.query("measured")["ok"].isna().tolist().index(True) == FUEL
    assert "X1" in renamed.notes[0]


def test_a_state_far_outside_blames_no_wire(check, cycle):
    result = check(replace(cycle, state=cycle.state * 0 + 20))
    assert not result.cycles["in_domain"].any()
    assert not result.profiles["ok"].eq(False).any()


def test_a_suspect_cluster_is_a_fault(check, campaign, profiles, new):
    result = check(profiles.select(new), suspect_clusters={"c5": 1}).profiles
    marked = result["faults"].str.contains("suspect cluster")
    assert marked.any()
    assert marked.equals(
        (result["assembly"].eq("C5") & result["cluster"].eq(1).fillna(False)).astype(bool)
    )
    with pytest.raises(InputError, match="cluster 7 of C5"):
        check(profiles, suspect_clusters={"C5": [7]})


def test_a_stored_model_checks_alike(check, training, cycle):
    loaded = FluxModel.from_parameters(training.model.to_parameters())
    pd.testing.assert_frame_equal(
        check_scans(loaded, cycle, CheckSettings()).points, check(cycle).points
    )


def test_screening_sets_aside_the_displaced_wires_and_little_else(campaign, profiles, training):
    truth = campaign.truth[campaign.truth["cycle"].isin(profiles.cycles[:36])]
    both = truth.merge(training.set_aside, how="left")
    faulty = (both["shift"] != 0) | both["outlier"]
    assert both["faults"][faulty].notna().mean() >= 0.7
    assert both["faults"][~faulty].notna().mean() <= 0.02
    assert len(training.shapes) + len(training.set_aside) == len(truth)


def test_screening_keeps_an_odd_cycle(profiles):
    history = profiles.select(np.isin(profiles.cycle, profiles.cycles[:14]))
    odd = history.cycle == "C005"
    tilted = changed(history, odd, history.values[odd] * np.linspace(0.5, 1.5, 60))
    assert train(tilted, FluxSettings(), 0, 1).set_aside["cycle"].eq("C005").sum() <= 2


def test_a_fit_matches_dense_generalised_least_squares():
    random, z = np.random.default_rng(0), np.arange(30.0)
    shape = 1 + 0.5 * np.sin(z / 9)
    values = 7 * (shape + random.normal(0, 0.03, 30))
    wire = Wire(0, z, values, None, z, shape[None], np.ones(1))
    expectation = Expectation(shape[None], random.normal(0, 0.02, (30, 3)), np.full(30, 1e-3))
    used = z % 7 > 0
    fit = Fit(wire, expectation, 0, z, used)
    precision = np.linalg.inv((fit.modes @ fit.modes.T + np.diag(fit.noise))[np.ix_(used, used)])
    scale = shape[used] @ precision @ values[used] / (shape[used] @ precision @ shape[used])
    error = values[used] / scale - shape[used]
    assert (fit.scale, fit.distance) == pytest.approx((scale, error @ precision @ error))
    left_out = np.abs(precision @ error) / np.sqrt(np.diag(precision))
    np.testing.assert_allclose(fit.surprises()[used], left_out)


@pytest.mark.parametrize("count", [5, 6])
def test_median_of_others_matches_a_loop(count):
    values = np.random.default_rng(count).normal(size=(count, 4))
    slow = [np.median(np.delete(values, row, axis=0), axis=0) for row in range(count)]
    np.testing.assert_allclose(median_of_others(values), slow)


def test_peers_find_a_displaced_wire(cycle):
    fuel = cycle.select(cycle.assembly != "C5")
    moved = np.interp(np.arange(60) - 4, np.arange(60), fuel.values[3])
    found = check_peers(changed(fuel, 3, moved), CheckSettings()).profiles
    assert found["faults"][3] == "displaced"
    assert found["ok"].eq(False).sum() <= 2


def test_peers_find_the_real_dropouts(reference_data):
    traces = pd.read_csv(reference_data / "beavrs" / "raw_zero_power_traces.csv")
    table = traces.pivot(index="trace", columns="index_from_top", values="signal")
    z = np.broadcast_to(table.columns.to_numpy(float), table.shape)
    state = pd.DataFrame(index=range(len(table)))
    profiles = Profiles(
        np.full(len(table), "1"), table.index.to_numpy(), state, z, table.values, None
    )
    result = check_peers(profiles, CheckSettings())
    named = result.profiles["faults"].str.contains("dropouts")
    assert named.tolist() == (table == 0).any(axis=1).tolist()
    zeros = result.points.query("measured == 0")
    assert len(zeros) == 13
    np.testing.assert_allclose(zeros["repaired"], zeros["expected"], rtol=0.3)


@pytest.mark.parametrize("count", [1, 4, 7])
def test_the_quick_median_is_numpys(count):
    values = np.random.default_rng(count).normal(size=(3, 2, count))
    np.testing.assert_array_equal(median(values), np.median(values, axis=-1))
