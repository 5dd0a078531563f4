"""Long, joined and wide tables of curves, and other tables with several rows to a run."""

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.surrogate.runs.reshape import join_curves
from reactorml.surrogate.runs.table import TableSettings, prepare_runs

TIMES = np.arange(10) * 5.5


@pytest.fixture
def long():
    cases = pd.DataFrame(np.random.default_rng(0).random((12, 2)), columns=["a", "b"])
    cases.insert(0, "run", range(1, 13))
    return cases.merge(pd.DataFrame({"time": TIMES}), how="cross").eval("y = 1 + a * time + b")


def prepare(frame, **settings):
    return prepare_runs(frame, TableSettings(outputs="y", **settings))


def assert_same_curves(runs, long, axis="time"):
    assert (runs.inputs, runs.axis, runs.count) == (["a", "b", axis], axis, 12)
    got, wanted = np.hstack([runs.x, runs.y]), long[["a", "b", "time", "y"]].to_numpy()
    np.testing.assert_allclose(np.unique(got, axis=0), np.unique(wanted, axis=0))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: t.sample(frac=1, random_state=0),
        lambda t: t.drop(columns="run"),
        lambda t: t.assign(run="r" + t.run.astype(str)),
        lambda t: t.rename(columns={"run": "Case No"}),
        lambda t: t.rename(columns={"run": "rod"}),
        lambda t: t[["time", "y", "b", "a", "run"]][["time", "a", "b", "run", "y"]],
        lambda t: t.assign(swelling=t.y**2),
        lambda t: pd.concat([(t.time / 5.5).rename("step"), t], axis="columns"),
        lambda t: t.assign(part=np.where(t.run > 3, "train", "test")),
    ],
)
def test_a_long_table_is_read_as_curves_however_it_is_written(long, change):
    assert_same_curves(prepare(change(long)), long)


def test_an_axis_of_another_name_is_found_by_its_order_or_named(long):
    odd = long.rename(columns={"time": "fluence"})
    assert_same_curves(prepare(odd), long, "fluence")
    assert_same_curves(prepare(odd.sample(frac=1, random_state=0), axis="fluence"), long, "fluence")
    assert (prepare(long, axis="none").axis, prepare(long, axis="none").count) == (None, 12)
    assert prepare(long.drop(columns="run"), group="none").count == 120
    with pytest.raises(InputError, match="'a' does not change within a run"):
        prepare(long, axis="a")
    with pytest.raises(InputError, match="40 rows belong to 4"):
        prepare(long[:40])


def test_an_input_that_changes_within_a_run_keeps_the_runs_whole(long):
    runs = prepare(long.assign(power=np.sqrt(long.y)), inputs="a,b,power,time")
    assert (runs.inputs, runs.axis, runs.count) == (["a", "b", "power", "time"], None, 12)


def test_repeats_are_one_run_whose_id_stays_as_the_table_grows(long):
    cases = long[long.time == 0].drop(columns=["run", "time"])
    repeats = pd.concat([cases.assign(seed=k, y=cases.y + k / 10) for k in range(3)])
    runs = prepare(repeats.reset_index(drop=True))
    assert (runs.inputs, runs.count) == (["a", "b"], 12)
    assert set(prepare(repeats[:24].reset_index(drop=True)).groups) == set(runs.groups)


def test_a_second_table_of_curves_is_joined_on_the_run(long):
    cases, curves = long[["run", "a", "b"]].drop_duplicates(), long[["run", "time", "y"]]
    assert_same_curves(prepare(join_curves(cases[::-1], curves, None)), long)
    lost = prepare(join_curves(cases, curves[curves.run != 3], None))
    assert (lost.count, lost.failed_count) == (11, 1)
    with pytest.raises(InputError, match="more than one row"):
        join_curves(pd.concat([cases, cases[:1]]), curves, None)
    with pytest.raises(InputError, match="setting group"):
        join_curves(cases, curves.drop(columns="run"), None)


@pytest.mark.parametrize(
    ("heading", "axis"),
    [
        ("y_{:g}", "step"),
        ("y({:g})", "step"),
        ("y_t{:g}", "t"),
        ("{:g}", "step"),
        ("y@{:g}h", "step"),
    ],
)
def test_a_column_a_step_is_stacked(long, heading, axis):
    wide = long.pivot(index=["run", "a", "b"], columns="time", values="y")
    assert_same_curves(prepare(wide.rename(columns=heading.format).reset_index()), long, axis)
