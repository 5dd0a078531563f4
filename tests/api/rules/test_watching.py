"""A watch against `match` on the whole log, however the rows arrive."""

import json
import signal
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.api.rules.calls import match_rules
from reactorml.api.rules.watching import watch_rules
from reactorml.api.saving import save_model
from reactorml.errors import InputError
from reactorml.files.rules import following
from reactorml.rules.estimator import RuleMiner

HIGH = {"name": "High", "signal": "Level", "method": "moving_average", "window": 30, "limit": 4}


def plant(seed, count):
    """`Trip` follows most starts of `Pump`. `Level` jumps if `Valve` opened just before one."""
    random = np.random.default_rng(seed)
    starts = np.cumsum(random.integers(25, 60, count))
    rows = np.arange(starts[-1] + 40)
    primed, tripped = (starts[random.random(count) < share] for share in (0.5, 0.7))

    def pulses(times, length):
        return ((rows[:, None] >= times) & (rows[:, None] < times + length)).any(axis=1).astype(int)

    columns = {
        "Time": pd.Timestamp("2024-03-14") + pd.to_timedelta(5 * rows, "s"),
        "Pump": pulses(starts, 12),
        "Valve": pulses(np.append(primed - 3, starts[::3] + 16), 2),
        "Trip": pulses(tripped + 3, 4),
        "Level": (10 * pulses(primed + 2, 6) + random.random(len(rows))).round(2),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def miner():
    miner = RuleMiner(alarms=["Trip"], states=[HIGH | {"debounce": 10}], max_gap=40, max_length=4)
    miner.fit(plant(0, 60))
    assert miner.rules_.query("significant")["antecedent"].str.contains(";").any()
    return miner


def long(wide):
    return wide.melt("Time", var_name="Tag", value_name="Value").sort_values("Time", kind="stable")


def changes(wide):
    rows = long(wide)
    return rows[rows["Value"] != rows.groupby("Tag")["Value"].shift()]


def catch_up(miner, path="log.csv"):
    """Each call is a restart."""
    return list(watch_rules(miner, path, state="state.json", once=True))


def assert_as_match(lines, miner, table):
    fired = match_rules(miner, table).occurrences.query("significant")
    assert len(fired) > 10
    expected = fired[["rule", "start", "time", "outcome", "lag"]].fillna(-1)
    warnings, outcomes = ([n for n in lines if n["type"] == t] for t in ("warning", "outcome"))
    assert sorted(n["id"] for n in warnings) == sorted({n["id"] for n in outcomes})
    found = pd.DataFrame(outcomes)[expected.columns].fillna(-1)
    assert sorted(found.itertuples(index=False)) == sorted(expected.itertuples(index=False))


@pytest.mark.parametrize("layout", [lambda wide: wide, long, changes])
def test_rows_cut_anywhere_give_the_firings_of_match(miner, layout):
    wide = plant(1, 12)
    wide = wide.assign(Level=wide["Level"].mask(wide.index.isin(range(200, 230))))
    data = layout(wide).to_csv(index=False).encode()
    lines = []
    for end in [10, *np.sort(np.random.default_rng(0).integers(200, len(data), 9)), len(data)]:
        Path("log.csv").write_bytes(data[:end])
        lines += catch_up(miner)
    assert_as_match(lines, miner, layout(wide))
    assert catch_up(miner) == []


def test_a_warning_comes_with_its_row_and_not_with_half_of_it(miner):
    wide = plant(1, 12)
    start = int(np.argmax(wide["Pump"]))
    data = wide[: start + 1].to_csv(index=False)
    Path("log.csv").write_text(data[:-3])
    assert catch_up(miner) == []
    Path("log.csv").write_text(data)
    (line,) = [line for line in catch_up(miner) if line["event"] == "Trip:0->1"]
    assert (line["type"], line["time"]) == ("warning", str(wide["Time"][start]))
    assert line["due"] == str(wide["Time"][start] + pd.Timedelta("20s"))


@pytest.mark.parametrize("path", ["logs", "logs/log.csv"])
@pytest.mark.parametrize("copied", [False, True])
def test_rotation_loses_and_repeats_nothing(miner, path, copied):
    wide, log, lines = plant(2, 12), Path("logs/log.csv"), []
    log.parent.mkdir()
    # Each file ends between an action and its event, with rows that the watch has not seen.
    cuts = [0, *np.flatnonzero(np.diff(wide["Pump"]) > 0)[[2, 5, 8]] + 2, len(wide)]
    for number, (start, end) in enumerate(pairwise(cuts)):
        log.write_text(wide[start : end - 9].to_csv(index=False))
        lines += catch_up(miner, path) if number != 1 else []
        log.write_text(wide[start:end].to_csv(index=False))
        rotated = log.with_name(f"log.csv.{9 - number}")
        rotated.write_text(log.read_text()) if copied else log.rename(rotated)
    log.write_text("")
    assert_as_match(lines + catch_up(miner, path), miner, wide)


def test_a_backlog_of_a_file_a_tag_is_read_in_step_and_in_little_memory(miner, monkeypatch):
    monkeypatch.setattr(following, "ROUND_ROWS", 400)
    wide = plant(3, 30)
    Path("tags").mkdir()
    for tag in wide.columns[1:]:
        wide[["Time", tag]].set_axis(["Time", "Value"], axis=1).to_csv(
            f"tags/{tag}.csv", index=False
        )
    assert_as_match(catch_up(miner, "tags"), miner, wide)
    streams = json.loads(Path("state.json").read_text())["following"]["streams"]
    assert max(len(stream["rows"]) for stream in streams.values()) < 100 < len(wide) / 10


def test_each_batch_ends_its_warnings(miner):
    first, second = plant(4, 8), plant(5, 8)
    first = first[: np.flatnonzero(np.diff(first["Pump"]) > 0)[-1] + 2]
    both = pd.concat([first.assign(batch="a"), second.assign(batch="b")])
    both["Time"] = 5 * both.index
    lines = []
    for end in (len(first), len(first) + 50, len(both)):
        both[:end].to_csv("log.csv", index=False)
        lines += catch_up(miner)
    assert any(line["outcome"] == "unobserved" for line in lines)
    assert_as_match(lines, miner, both)


def test_faults_are_named_and_nothing_is_overwritten(miner):
    wide = plant(1, 12)
    with pytest.raises(InputError, match="does not exist"):
        catch_up(miner)
    wide.drop(columns="Level").to_csv("other.csv", index=False)
    with pytest.raises(InputError, match="no signal 'Level'"):
        list(watch_rules(miner, "other.csv", once=True))
    wide.to_csv("log.csv", index=False)
    with pytest.raises(InputError, match="not the state of a watch"):
        list(watch_rules(miner, "log.csv", state="other.csv", once=True))
    catch_up(miner)
    Path("log.csv").write_text(wide.to_csv(index=False) + "noon,0,0,0,1\n")
    with pytest.raises(InputError, match=r"^log.csv, the row 'noon,0,0,0,1'"):
        catch_up(miner)


def test_the_command_follows_a_file_and_goes_on_after_a_stop(miner):
    save_model(miner, "model")
    wide = plant(1, 12)
    start = int(np.argmax(wide["Pump"]))
    wide[: start + 1].to_csv("log.csv", index=False)
    command = [sys.executable, "-m", "reactorml", "rules", "watch", "model", "log.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline()]
        wide[start + 1 : 200].to_csv("log.csv", mode="a", header=False, index=False)
        while json.loads(lines[-1])["type"] != "outcome":
            lines.append(process.stdout.readline())
        process.send_signal(signal.SIGTERM)
        lines += process.stdout.readlines()
    assert process.returncode == 0
    wide[200:].to_csv("log.csv", mode="a", header=False, index=False)
    rest = subprocess.run([*command, "--once"], capture_output=True, text=True, check=True)
    assert_as_match([json.loads(line) for line in lines + rest.stdout.splitlines()], miner, wide)
