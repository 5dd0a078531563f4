"""One table, scan file and log, written in random units, spellings of time and dialects."""

import csv
import io
import random

import numpy as np
import pandas as pd
import pytest

from reactorml.files.flux.scans import read_scans
from reactorml.files.rules.logs import read_log
from reactorml.files.tables.io import read_table
from reactorml.frames import in_units, numbers_in
from reactorml.rules.log.settings import LogSettings

SEEDS = range(20)
# Each unit with its factor and offset from the first, by the definitions.
UNITS = {
    "kW/m": {"kW/m": (1, 0), "W/cm": (10, 0), "kW/ft": (0.3048, 0)},
    "cm": {"cm": (1, 0), "mm": (10, 0), "m": (0.01, 0), "in": (1 / 2.54, 0)},
    "K": {"K": (1, 0), "°C": (1, -273.15), "degF": (1.8, -459.67)},
}
DATES = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d-%b-%y", "%b %d, %Y", "%Y%m%d"]
CLOCKS = ["%H:%M:%S", "%I:%M:%S %p", "%H.%M.%S", "%H:%M:%S.%f", "%H%M%S"]
ZONES = ["%z", " UTC%:z", " %Z"]


def in_any_units(table, units, draw):
    """The table in other units, and those."""
    table, chosen = table.copy(), {}
    for name, unit in units.items():
        chosen[name], (factor, offset) = draw.choice(list(UNITS[unit].items()))
        table[name] = table[name] * factor + offset
    return table, chosen


def with_any_times(table, draw):
    """The table with its column `time`, in UTC, as text in one or two columns."""
    date, clock, times = draw.choice(DATES), draw.choice(CLOCKS), table["time"].dt
    if draw.random() < 0.4:
        return table.assign(time=times.strftime(clock), date=times.strftime(date))
    if zone := draw.choice(["", *ZONES]):
        times = times.tz_localize("UTC").dt.tz_convert(draw.choice(["CET", "America/New_York"])).dt
    return table.assign(time=times.strftime(f"{date} {clock}{zone}"))


def write(table, units, path, draw):
    """Write a table in a random dialect."""
    separator = draw.choice(",;\t| ")
    form = draw.choice(["{:.12g}", "{:.11E}", "{:.10f}"])
    respelling = draw.choice([("", ""), ("E", "D"), *([(".", ",")] * (separator in ";\t"))])
    rows = [[draw.choice([str.upper, str.title, str])(name) for name in table]]
    if units and draw.random() < 0.5:
        none = draw.choice(["-", "[-]", *([""] * (separator != " "))])
        rows.append([units.get(name, none) for name in table])
    else:
        bracket = draw.choice([" ({})", "[{}]"])
        rows[0] = [
            h + bracket.format(units[n]) if n in units else h
            for h, n in zip(rows[0], table, strict=True)
        ]
    named = draw.random() < 0.2 and len(table) > 1
    for number, row in enumerate(table.itertuples(index=False), start=1):
        cells = [form.format(c).replace(*respelling) if isinstance(c, float) else c for c in row]
        rows.append([number] * named + cells)
    if draw.random() < 0.3:
        rows[:0] = [["Unit 2 export"], []]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=draw.choice(["\n", "\r\n"])).writerows(
        rows
    )
    path.write_bytes(
        text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    )
    return path


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_of_cases(tmp_path, seed):
    draw, units = random.Random(seed), {"power": "kW/m", "gap": "cm", "coolant": "K"}
    values = np.random.default_rng(seed).uniform(0.5, 1, (draw.choice([1, 2, 30]), 3)) * [
        40,
        0.02,
        600,
    ]
    clean = pd.DataFrame(values, columns=list(units))
    table = read_table(write(*in_any_units(clean, units, draw), tmp_path / "cases.txt", draw))
    np.testing.assert_allclose(numbers_in(in_units(table, units, units), list(units)), values, 1e-6)


@pytest.mark.parametrize("seed", SEEDS)
def test_files_of_scans(tmp_path, seed):
    draw, cycles = random.Random(seed), []
    for cycle in range(8, 11):
        scans = pd.DataFrame(
            {"assembly": np.repeat(["B3", "C5"], 6), "z": [*np.arange(6.0) * 12] * 2}
        )
        start = pd.Timestamp(2023, cycle, 22, 23, 10)
        scans = scans.assign(
            counts=np.random.default_rng(cycle).poisson(5000, 12),
            inlet=300.5 + cycle,
            time=pd.date_range(start, periods=12, freq="7min"),
        )
        cycles.append(scans.assign(cycle=f"C{cycle}"))
        table, units = in_any_units(scans, {"z": "cm", "inlet": "K"}, draw)
        write(with_any_times(table, random.Random(seed)), units, tmp_path / f"C{cycle}.csv", draw)
    clean = pd.concat(cycles)
    scans = in_units(read_scans(tmp_path), ["z", "inlet"], {"z": "cm", "inlet": "K"})
    for name in ("cycle", "assembly", "counts", "time"):
        assert scans[name].tolist() == clean[name].tolist()
    np.testing.assert_allclose(numbers_in(scans, ["z", "inlet"]), clean[["z", "inlet"]], 1e-8)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_log(tmp_path, seed):
    draw = random.Random(seed)
    times = pd.date_range("2023-10-28 22:00", periods=90, freq="5min", unit="s")
    level, pump = np.random.default_rng(seed).normal(size=90), np.arange(90) // 7 % 2
    clean = pd.DataFrame({"time": times, "level": level, "pump": pump})
    halves = [(clean[:45], {"level": "cm"}), in_any_units(clean[45:], {"level": "cm"}, draw)]
    for number, (half, units) in enumerate(halves):
        write(with_any_times(half, random.Random(seed)), units, tmp_path / f"{number}.csv", draw)
    log = read_log([tmp_path], LogSettings())
    (analog,), (switch,) = log.analogs.values(), log.switches.values()
    seconds = analog.times + log.offsets[np.searchsorted(log.bounds[:, 1], analog.times)]
    np.testing.assert_array_equal(seconds, times.astype(int))
    np.testing.assert_allclose(analog.values, level, atol=1e-6)
    moved = np.isin(analog.times, switch.series.times)
    assert np.flatnonzero(moved).tolist() == sorted([*range(0, 90, 7), 45])
