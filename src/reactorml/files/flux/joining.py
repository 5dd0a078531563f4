"""Several tables of scans, and their table of states, as one."""

import logging
import re

import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import in_units, refuse_cells, source_of, units_of
from reactorml.names import match_heading, name_key

logger = logging.getLogger(__name__)

POINT = ["cycle", "assembly", "z"]


def one_spelling(names: pd.Series) -> pd.Series:
    """Names with one key, all as most of their rows spell them."""
    spellings = names.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    usual = {_key(name): name for name in reversed(spellings)}
    meant = {name: usual[_key(name)] for name in spellings}
    if others := [name for name in meant if name.casefold() != meant[name].casefold()]:
        pairs = ", ".join(f"'{name}' as '{meant[name]}'" for name in others[:10])
        logger.warning("Several spellings of one %s are read alike: %s.", names.name, pairs)
    return names if len(usual) == len(spellings) else names.map(meant)


def _key(name: str) -> str:
    """What B3, b-3 and B03 share."""
    return re.sub(r"(?<=[^\W\d])0+(?=\d)", "", name_key(name))


def name_keys(names: pd.Series) -> pd.Series:
    """What the spellings of each name share."""
    return names.map({name: _key(name) for name in names.unique()})


def stack(tables: list[pd.DataFrame]) -> tuple[pd.DataFrame, dict[str, str]]:
    """All tables as one, indexed by (table number, row), and the unit of each column.

    A column keeps the first heading and the first unit that it has in any table.
    """
    sources = list(map(source_of, tables))
    names: list[str] = []
    units: dict[str, str] = {}
    for number, table in enumerate(tables):
        tables[number] = table = _spelt_as(table, names, units, "the files before it")
        names += [name for name in table if name not in names]
        units = _units(table) | units
    for name in dict.fromkeys(name for table in tables for name in table):
        kinds = {
            source: table[name].dtype.kind.replace("i", "f")
            for source, table in zip(sources, tables, strict=True)
            if name in table and table[name].notna().any()
        }
        if len(set(kinds.values())) > 1 and "f" in kinds.values():
            numeric = next(source for source, kind in kinds.items() if kind == "f")
            other = next(source for source, kind in kinds.items() if kind != "f")
            raise InputError(
                f"Column '{name}' holds numbers in {numeric} but not in {other}. Make them agree."
            )
        if kinds and (lacking := [source for source in sources if source not in kinds]):
            logger.warning(
                "%s has no values of '%s', unlike %s.", lacking[0], name, next(iter(kinds))
            )
    return pd.concat(tables, keys=range(len(tables))), units


def _units(table: pd.DataFrame) -> dict[str, str]:
    """A bracket after the heading of text is no unit."""
    return units_of(table, [n for n in table if n == "time" or table[n].dtype.kind in "fiu"])


def _spelt_as(
    table: pd.DataFrame, names: list[str], units: dict[str, str], owner: str
) -> pd.DataFrame:
    """`table` with the `names` and the `units` that its columns have elsewhere."""
    spreads = {"uncertainty": "counts"} if "counts" in units and "counts" in table else {}
    table = in_units(table, units, units, spreads, owner)
    own = [heading for heading in table if heading not in names]
    ours = {
        theirs: name for name in names if name not in table and (theirs := match_heading(name, own))
    }
    stated = {ours.get(heading, heading): unit for heading, unit in units_of(table).items()}
    table = table.rename(columns=ours)
    table.attrs["units"] = stated
    return table


def without_duplicates(scans: pd.DataFrame, sources: list[str]) -> pd.DataFrame:
    """Stacked scans without rows that repeat. Two values for one point are refused."""

    def place(position: int) -> str:
        table, row = scans.index[position]
        return f"{sources[table]}, row {row}"

    if not scans.duplicated(POINT).any():
        return scans
    if (copies := scans.duplicated().to_numpy()).any():
        logger.warning(
            "%d rows repeat earlier ones exactly and are dropped, starting with %s.",
            copies.sum(),
            place(copies.argmax()),
        )
        scans = scans[~copies]
    if (again := scans.duplicated(POINT).to_numpy()).any():
        point = scans[POINT].iloc[again.argmax()]
        first = (scans[POINT] == point).all(axis=1).to_numpy().argmax()
        raise InputError(
            f"{place(first)} and {place(again.argmax())} differ, but both are cycle "
            f"{point['cycle']}, assembly {point['assembly']}, z = {point['z']:g}. Remove one. If "
            "they are different cycles, name the column that says so: --set columns.cycle=NAME."
        )
    return scans


def join_states(scans: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """`scans` with the columns of a table whose cycles and assemblies are `name_keys`."""
    path, keys = source_of(table), [name for name in POINT[:2] if name in table]
    table = _spelt_as(table, list(scans), scans.attrs["units"], "the scans")
    scans.attrs["units"] = _units(table) | scans.attrs["units"]
    why = f"has an earlier row with other values. Keep one row for each {' and '.join(keys)}."
    refuse_cells(table, keys[-1], table.duplicated(keys), why)

    wanted = pd.MultiIndex.from_arrays([name_keys(scans[key]) for key in keys])
    rows = pd.MultiIndex.from_frame(table[keys]).get_indexer(wanted)
    if (rows < 0).any():
        lacking = scans.iloc[(rows < 0).argmax()]
        raise InputError(
            f"{path} has no row for {', '.join(f'{key} {lacking[key]}' for key in keys)}. Add one. "
            "Scans without a cycle column take the name of their sheet or file."
        )
    states = table.drop(columns=keys).iloc[rows].reset_index(drop=True)
    for name in states:
        if name not in scans:
            scans[name] = states[name]
        elif not ((scans[name] == states[name]) | states[name].isna()).all():
            raise InputError(f"{path} and the scans give different values of '{name}'. Keep one.")
    return scans
