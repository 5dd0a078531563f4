"""Tree ensembles as plain arrays."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from reactorml.surrogate.families.linear import Linear
from reactorml.surrogate.families.part import Member
from reactorml.surrogate.scaling.blocks import in_blocks


class Trees(Member):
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
    differentiable: ClassVar[bool] = False

    @property
    def width(self) -> int:
        return 1  # the trees make their own blocks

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


def export_trees(estimators: Sequence[Any], weight: float, offset: float = 0.0) -> Trees:
    """`offset` plus `weight` times the sum of fitted scikit-learn trees.

    A classifier's tree gives the probability of its last class.
    """
    trees = [estimator.tree_ for estimator in estimators]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.vstack([np.column_stack([t.children_left, t.children_right]) for t in trees])
    itself = np.arange(len(children))[:, None]
    children = np.where(children < 0, itself, children + np.repeat(roots, sizes)[:, None])
    # scikit-learn compares single-precision inputs with double-precision thresholds. Rounding a
    # threshold down keeps every comparison; rounding to the nearest does not.
    exact = np.concatenate([tree.threshold for tree in trees])
    rounded = exact.astype(np.float32)
    return Trees(
        offset=offset,
        roots=roots.astype(np.int32),
        feature=np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int32),
        threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        children=children.ravel().astype(np.int32),
        value=weight * np.concatenate([tree.value[:, 0, -1] for tree in trees]),
        depth=max(tree.max_depth for tree in trees),
    )
