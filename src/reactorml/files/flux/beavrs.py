"""The in-core flux maps of BEAVRS (github.com/mit-crpg/BEAVRS) as one table of scans.

Credit: Horelik, Herman, Forget and Smith, M&C 2013. The repository keeps each map in
`measurements/detector_signals/cycle_N/DAY`.
"""

import csv
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.errors import InputError

# The days of the published maps, so that a map has the same name in a partial checkout.
MAP_DAYS = {
    1: (0, 7, 18, 54, 62, 66, 81, 82, 88, 92, 161, 169, 187, 218, 251, 323, 339, 368, 403, 434, 468,
        504, 551, 573),
    2: (5, 10, 13, 35, 42, 65, 93, 126, 156, 191, 220, 251, 266, 296),
}  # fmt: skip
COLUMNS = ["cycle", "assembly", "bank_position", "burnup", "power", "boron", "fuel_cycle", "z"]


def read_beavrs(checkout: Path) -> pd.DataFrame:
    """Every flux map in a checkout, one `cycle` a map, such as C1-M09.

    `bank_position` is bank D [steps withdrawn], `burnup` the core's [MWd/t], `power` thermal [MW],
    `boron` in ppm and `z` in cm. `counts` is a corrected, normalised signal. The published
    uncertainties hold zeros and negative values, and are left out.
    """
    signals = Path(checkout) / "measurements" / "detector_signals"
    maps = []
    for fuel_cycle, days in MAP_DAYS.items():
        for number, day in enumerate(days, start=1):
            folder = signals / f"cycle_{fuel_cycle}" / str(day)
            if not folder.is_dir():
                continue
            try:
                table = _traces(folder / "axial_signals.csv").assign(
                    **_state(folder / "summary.csv")
                )
            except (OSError, ValueError, LookupError) as error:
                raise InputError(
                    f"{folder} is not a BEAVRS flux map ({error}). Restore it with `git checkout`."
                ) from error
            maps.append(table.assign(cycle=f"C{fuel_cycle}-M{number:02}", fuel_cycle=fuel_cycle))
    if not maps:
        raise InputError(
            f"{checkout} has no flux maps in measurements/detector_signals. Give the top folder of "
            "a clone of https://github.com/mit-crpg/BEAVRS."
        )
    return pd.concat(maps, ignore_index=True)[[*COLUMNS, "counts"]]


def _rows(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return [row for row in csv.reader(file) if any(row)]


def _traces(path: Path) -> pd.DataFrame:
    """Columns come in pairs, a position and its uncertainty, and the last row is their total."""
    header, *rows = _rows(path)
    values = np.array([row for row in rows if row[0] != "total"], float)
    names = sorted(set(header[1::2]))
    # Cycle 1, day 66 names F03 and E05 twice. The first of each is right.
    counts = values[:, [header.index(name) for name in names]].T.ravel()
    return pd.DataFrame(
        {
            "assembly": np.repeat(names, len(values)),
            "z": np.tile(values[:, 0].round(3), len(names)),
            "counts": [float(f"{count:.7g}") for count in counts],
        }
    )


def _state(path: Path) -> dict[str, float]:
    rows = _rows(path)
    facts = {row[0]: row for row in rows}
    bank = facts["Data Pass"].index("CRD [steps withdrawn]")
    passes = [float(row[bank]) for row in rows if row[0].isdigit()]
    return {
        "bank_position": round(float(np.mean(passes)), 2),
        "burnup": float(facts["Core Burnup [MWD/MT]"][1]),
        "power": round(float(facts["Average Power [MWt]"][1]), 1),
        "boron": round(float(facts["Average Boron [ppm]"][1]), 1),
    }
