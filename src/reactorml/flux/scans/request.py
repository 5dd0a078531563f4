"""A table of rows to predict, checked against a model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import column_in, numbers_in, refuse_rows
from reactorml.names import match_heading, match_name

BLIND = -1
MAX_PREDICTED_ROWS = 20_000_000
HEADINGS = ("cycle", "assembly", "z", "cluster")


class Request:
    """The arrays behind a table of `assembly`, state columns and optionally `z` and `cluster`.

    Attributes
    ----------
    assembly, cluster : ndarray of int, shape (n_rows,); `cluster` is `BLIND` where not given.
    states : ndarray, shape (n_rows, n_columns)
    z : ndarray, shape (n_rows,), or None
    frame : the table, with the headings and assembly names that a file's reader would give it.
    """

    def __init__(
        self, frame: pd.DataFrame, assemblies: list[str], columns: list[str], n_clusters: list[int]
    ) -> None:
        ours = {
            theirs: name
            for name in HEADINGS
            if (theirs := match_heading(name, frame.columns)) not in (None, name)
        }
        frame = frame.rename(columns=ours) if ours else frame
        cells = column_in(frame, "assembly").to_numpy()
        if any(isinstance(cell, list | dict) for cell in cells):
            raise InputError("Give one assembly in each row, not a list of them.")
        codes, names = pd.factorize(cells, use_na_sentinel=False)
        known = [_assembly_named(name, assemblies) for name in names]
        refuse_rows(
            frame,
            np.array([name is None for name in known], dtype=bool)[codes],
            "assembly",
            f"one that the model knows: {', '.join(assemblies)}",
        )
        self.assembly = np.array([assemblies.index(str(name)) for name in known], dtype=int)[codes]
        self.frame = frame
        if not all(isinstance(name, str) for name in names):
            self.frame = frame.assign(assembly=np.take(assemblies, self.assembly))
        self.states = numbers_in(frame, [match_heading(c, frame.columns) or c for c in columns])
        self.z = numbers_in(frame, ["z"])[:, 0] if "z" in frame else None
        self.cluster = np.full(len(frame), BLIND)
        if "cluster" in frame:
            given = column_in(frame, "cluster").notna().to_numpy()
            number = numbers_in(frame, ["cluster"], given)[:, 0]
            refuse_rows(
                frame,
                given
                & (
                    (number % 1 != 0)
                    | (number < 0)
                    | (number >= np.take(n_clusters, self.assembly))
                ),
                "cluster",
                "a cluster of that assembly. They count from 0, and a blank means all of them",
            )
            self.cluster[given] = number[given]

    def batches(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Assembly, cluster and row numbers of shape (k, r): k states with r rows each."""
        columns = np.column_stack([self.assembly, self.cluster, self.states])
        if len(columns) and (columns == columns[0]).all():  # one profile needs no grouping
            yield int(self.assembly[0]), int(self.cluster[0]), np.arange(len(columns))[None]
            return
        keys = pd.DataFrame(columns)
        profile = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        sizes = np.bincount(profile)[profile]
        for (assembly, cluster, size), rows in keys.groupby([0, 1, sizes]).indices.items():
            ordered = rows[np.argsort(profile[rows], kind="stable")]
            yield int(assembly), int(cluster), ordered.reshape(-1, int(size))


def _assembly_named(cell: object, assemblies: list[str]) -> str | None:
    """The assembly that a cell names. Parsers make numbers of names such as 07 and 1.10."""
    if isinstance(cell, str):
        return match_name(cell, assemblies)
    if pd.isna(cell):
        return None
    same = np.compress(pd.to_numeric(assemblies, errors="coerce") == cell, assemblies).tolist()
    if len(same) > 1:
        raise InputError(
            f"The number {cell} could be assembly {' or '.join(same)}. Give the name as text: "
            "over REST, in JSON and in quotes."
        )
    return same[0] if same else match_name(str(cell), assemblies)
