"""A table of rows to predict, checked against a model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import match_name

BLIND = -1


class Request:
    """The arrays behind a table of `assembly`, state columns and optionally `z` and `cluster`.

    Attributes
    ----------
    assembly, cluster : ndarray of int, shape (n_rows,); `cluster` is `BLIND` where not given.
    states : ndarray, shape (n_rows, n_columns)
    z : ndarray, shape (n_rows,), or None
    """

    def __init__(
        self, frame: pd.DataFrame, assemblies: list[str], columns: list[str], n_clusters: list[int]
    ) -> None:
        self._frame = frame
        self._source = frame.attrs.get("source", "The table")
        self._needed = ["assembly", *columns]
        codes, names = pd.factorize(self._column("assembly"), use_na_sentinel=False)
        known = [match_name(str(name), assemblies) for name in names]
        self._refuse(
            np.array([name is None for name in known], dtype=bool)[codes],
            "assembly",
            f"one that the model was trained on: {', '.join(assemblies)}",
        )
        self.assembly = np.array([assemblies.index(str(name)) for name in known], dtype=int)[codes]
        numbers = [self._numbers(name) for name in columns]
        self.states = np.reshape(numbers, (len(columns), len(frame))).T
        self.z = self._numbers("z") if match_name("z", frame.columns) else None
        self.cluster = np.full(len(frame), BLIND)
        if match_name("cluster", frame.columns):
            given = self._column("cluster").notna().to_numpy()
            number = self._numbers("cluster", given)
            self._refuse(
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
        keys = pd.DataFrame(np.column_stack([self.assembly, self.cluster, self.states]))
        profile = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        sizes = np.bincount(profile)[profile]
        for (assembly, cluster, size), rows in keys.groupby([0, 1, sizes]).indices.items():
            ordered = rows[np.argsort(profile[rows], kind="stable")]
            yield int(assembly), int(cluster), ordered.reshape(-1, int(size))

    def _column(self, name: str) -> pd.Series:
        found = match_name(name, self._frame.columns)
        if found is None:
            raise InputError(
                f"{self._source} has no column '{name}'. The model needs {', '.join(self._needed)}."
            )
        return self._frame[found]

    def _numbers(self, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        numbers = pd.to_numeric(self._column(name), errors="coerce").to_numpy(dtype=float)
        self._refuse(needed & ~np.isfinite(numbers), name, "a number")
        return numbers

    def _refuse(self, wrong: np.ndarray, name: str, expected: str) -> None:
        if wrong.any():
            row = int(wrong.argmax())
            value = self._column(name).iloc[row]
            shown = "blank" if pd.isna(value) else f"'{value}'"
            raise InputError(
                f"{self._source}, row {self._frame.index[row]}: {name} is {shown}. "
                f"It must be {expected}."
            )
