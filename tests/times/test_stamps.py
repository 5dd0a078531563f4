from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.times.columns import date_and_clock, joined
from reactorml.times.days import settle_order
from reactorml.times.settings import TimeSettings
from reactorml.times.stamps import as_datetimes, read_stamps


def read(cells, **settings):
    table = cells if isinstance(cells, pd.DataFrame) else pd.DataFrame({"t": cells})
    stamps = read_stamps(table, table.columns[0], TimeSettings(**settings))
    (order,) = settle_order([stamps.readings], stamps.example)
    return as_datetimes(stamps.readings[order])


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["2024-02-01T14:30"], {}, "2024-02-01 14:30"),
        (["2024/2/1"], {"day_first": True}, "2024-02-01"),
        (["20240201"], {}, "2024-02-01"),
        (["01/02/2024", "13/02/2024"], {}, "2024-02-01"),
        (["01/02/2024", "01/13/2024"], {}, "2024-01-02"),
        (["2/1/24 2:30 PM"], {"day_first": False}, "2024-02-01 14:30"),
        (["01.02.2024 9:05"], {}, "2024-02-01 09:05"),
        (["1-Feb-24"], {}, "2024-02-01"),
        (["February 1st, 2024 at 12:05 a.m."], {}, "2024-02-01 00:05"),
        (["1. März 2024, 14:30 MEZ"], {}, "2024-03-01 13:30"),
        (["Thu Feb  1 14:30:00 CET 2024"], {}, "2024-02-01 13:30"),
        (["14:30 Oct 1 2024"], {}, "2024-10-01 14:30"),
        (["01FEB2024:14:30:00"], {}, "2024-02-01 14:30"),
        (["2024-02-01-14.30.00.250000"], {}, "2024-02-01 14:30:00.25"),
        (["2024-02-01 14:30:00,5"], {}, "2024-02-01 14:30:00.5"),
        (["2024-02-01 14:30:00:050"], {}, "2024-02-01 14:30:00.05"),
        (["20240201T143000Z"], {}, "2024-02-01 14:30"),
        (["20240201143000"], {}, "2024-02-01 14:30"),
        (["2024-01-31 24:00"], {}, "2024-02-01"),
        (["2024-02-01 14:30+02:00", "2024-06-01 00:00Z"], {}, "2024-02-01 12:30"),
        (["2024-03-31 03:30 UTC+02:00"], {}, "2024-03-31 01:30"),
        (["2024-03-31 03:30 GMT-5"], {}, "2024-03-31 08:30"),
        (["Thu Feb 01 2024 14:30:00 GMT+0530 (India Standard Time)"], {}, "2024-02-01 09:00"),
        (["2024-03-31 03:30 CEST", "2024-03-31 01:30 CET"], {}, "2024-03-31 01:30"),
        (["2024-01-14 10:00 CST"], {"timezone": "Asia/Shanghai"}, "2024-01-14 02:00"),
        (["2024-07-01 10:00 IST", "2024-01-01 10:00 GMT"], {}, "2024-07-01 09:00"),
        (["99/12/31 23:30"], {}, "1999-12-31 23:30"),
        (["15/01/24", "16/01/24"], {}, "2024-01-15"),
        (["24/01/15", "24/01/16"], {"year_first": True}, "2024-01-15"),
        (["24/01/15", "24/01/16"], {"day_first": True}, "2015-01-24"),
    ],
)
def test_spellings(cells, settings, expected):
    times = read([*cells, None], **settings)
    assert times[0] == pd.Timestamp(expected)
    assert pd.isna(times[-1])


def test_a_reading_in_the_future_gives_way(monkeypatch):
    monkeypatch.setattr("time.time", datetime(2025, 1, 1, tzinfo=UTC).timestamp)
    assert read(["24/03/30 23:30", "24/03/31 00:30"])[1] == pd.Timestamp("2024-03-31 00:30")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024"], "day_first"),
        (["24/01/15", "24/01/16"], "year_first"),
        (["13/01/2024", "01/13/2024"], "not in the order"),
        (["2024-01-14 10:00 CST"], "several zones.*timezone"),
        (["2024-01-14 10:00 XYT"], "no known zone"),
        (["2024-01-14 10:00 CET", "2024-01-14 11:00"], "no time zone"),
        (["14:30", "2024-01-14 10:00"], "not a time of day"),
        *(([cell], "not a date") for cell in ("May 2024", "now", "2024-02-30", "12:34.5")),
        (["2024-01-14 25:00"], "not a date"),
    ],
)
def test_doubtful_times_are_refused_with_the_cure(cells, message):
    with pytest.raises(InputError, match=f"column 't'.*{message}"):
        read(cells)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Denver", "Australia/Adelaide"])
@pytest.mark.parametrize(
    "form", ["%d-%b-%y %I:%M:%S %p %Z", "%m/%d/%Y %H:%M:%S UTC%:z", "%a %b %d %H:%M:%S %z %Y"]
)
def test_what_the_standard_library_writes_in_a_zone_reads_back(zone, form):
    seconds = np.random.default_rng(0).integers(0, 365 * 86400, 200).tolist()
    times = [datetime(2023, 1, 1, tzinfo=UTC) + timedelta(seconds=s) for s in seconds]
    cells = [time.astimezone(ZoneInfo(zone)).strftime(form) for time in times]
    assert read(cells).tz_localize(UTC).tolist() == times


@pytest.mark.parametrize(
    ("date", "clock", "forms"),
    [
        ("$Date", "$Time", "%m/%d/%y %H:%M:%S"),
        ("Datum", "Uhrzeit", "%d.%m.%y %H.%M.%S"),
        ("LogDate", "LogTime", "%Y%m%d %H%M%S"),
        ("a", "b", "%Y-%m-%d %H:%M:%S:000"),
    ],
)
def test_a_date_is_joined_to_its_time_of_day(date, clock, forms):
    times = pd.date_range("2024-01-30 22:00", periods=60, freq="70s", unit="us")
    times = times.append(times + pd.Timedelta(hours=2))
    table = pd.DataFrame(dict(zip((date, clock), map(times.strftime, forms.split()), strict=True)))
    table = table.astype(int) if date == "LogDate" else table
    assert date_and_clock(table.assign(level=0.5)) == (date, clock)
    assert read(joined(table, date, clock)).tolist() == times.tolist()


def test_a_heading_tells_the_order_of_its_dates():
    table = pd.DataFrame({"Date (MM/DD/YYYY)": ["01/02/2024"], "Time (HH:MM)": ["10:00"]})
    assert read(joined(table, *date_and_clock(table)))[0] == pd.Timestamp("2024-01-02 10:00")


def test_elapsed_seconds_and_durations_are_no_time_of_day():
    assert not date_and_clock(pd.DataFrame({"Date": "2024-01-30", "Time": range(0, 900, 10)}))
    stamped = {"At": ["2024-01-30 10:00"], "Due date": ["2024-02-01"], "Run time": ["00:05"]}
    assert not date_and_clock(pd.DataFrame(stamped))
