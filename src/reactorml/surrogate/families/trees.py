"""Tree ensembles as plain arrays."""

from typing import Any, Literal

import numpy as np

from reactorml.stored import Fitted
from reactorml.surrogate.families.blocks import in_blocks
from reactorml.surrogate.families.linear import Linear


class Trees(Fitted):
    """`offset`, any `trend`, and one leaf's value from each tree. Only a trend has a gradient.

    Attributes
    ----------
    roots : (n_trees,), the first node of each tree.
    feature, threshold, value : (n_nodes,). A row goes right if its feature exceeds the
        threshold, both in single precision as in scikit-learn.
    children : (2 * n_nodes,), each node's left and right child. A leaf is its own child.
    depth : the most steps from a root to a leaf.
    directions : (n_inputs, n_directions), projections that follow the inputs as features.
    """

    family: Literal["trees"] = "trees"
    offset: float
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    value: np.ndarray
    depth: int
    directions: np.ndarray | None = None
    trend: Linear | None = None

    def __call__(self, u: Any, xp: Any = np) -> Any:
        """Predict (n_rows,) from the inputs `u`, (n_rows, n_inputs)."""
        if xp is np:
            return in_blocks(self._descend, max(len(self.roots), u.shape[1]), u)
        return self._descend(u, xp)

    def _descend(self, u: Any, xp: Any = np) -> Any:
        start = self.offset if self.trend is None else self.offset + self.trend(u, xp)
        if self.directions is not None:
            u = xp.concatenate([u, xp.dot(u, self.directions)], axis=1)
        cells = xp.asarray(xp.reshape(u, [-1]), dtype=np.float32)
        row_starts = xp.arange(xp.shape(u)[0], dtype=np.int32)[:, None] * u.shape[1]
        nodes = xp.zeros_like(row_starts) + self.roots
        for _ in range(self.depth):
            seen = xp.take(cells, row_starts + xp.take(self.feature, nodes))
            right = xp.asarray(seen > xp.take(self.threshold, nodes), dtype=np.int32)
            nodes = xp.take(self.children, 2 * nodes + right)
        return xp.sum(xp.take(self.value, nodes), axis=1) + start
