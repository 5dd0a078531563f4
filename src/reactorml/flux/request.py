"""A table of rows to predict, checked against a model."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reactorml.flux.headings import match_heading
from reactorml.frames import column_in, numbers_in, refuse_rows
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
        codes, names = pd.factorize(column_in(frame, "assembly"), use_na_sentinel=False)
        known = [match_name(str(name), assemblies) for name in names]
        refuse_rows(
            frame,
            np.array([name is None for name in known], dtype=bool)[codes],
            "assembly",
            f"one that the model was trained on: {', '.join(assemblies)}",
        )
        self.assembly = np.array([assemblies.index(str(name)) for name in known], dtype=int)[codes]
        self.states = numbers_in(frame, [match_heading(c, frame.columns) or c for c in columns])
        z = match_heading("z", frame.columns)
        self.z = numbers_in(frame, [z])[:, 0] if z else None
        self.cluster = np.full(len(frame), BLIND)
        if match_name("cluster", frame.columns):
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
        keys = pd.DataFrame(np.column_stack([self.assembly, self.cluster, self.states]))
        profile = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        sizes = np.bincount(profile)[profile]
        for (assembly, cluster, size), rows in keys.groupby([0, 1, sizes]).indices.items():
            ordered = rows[np.argsort(profile[rows], kind="stable")]
            yield int(assembly), int(cluster), ordered.reshape(-1, int(size))
