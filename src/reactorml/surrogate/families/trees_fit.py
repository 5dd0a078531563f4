"""Fitting scikit-learn's tree ensembles within a budget, and exporting them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor

from reactorml.surrogate.families.linear_fit import Ridge, fit_linear
from reactorml.surrogate.families.trees import Trees

MAX_NODES = 150_000  # of 24 bytes each
MAX_DEPTH = 24
MAX_ROWS = 20_000
FOREST_ROWS = 8_000  # for each tree
BOOSTING_ROWS = 3_000  # for each tree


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


def fit_forest(u: np.ndarray, t: np.ndarray, seed: int) -> Trees:
    """Extremely randomised trees for `t` (n_rows,) on `u` (n_rows, n_inputs), scaled to 0-1."""
    features, directions = _with_trend(u, t)
    n_trees, n_rows = 40, min(len(t), FOREST_ROWS)
    forest = ExtraTreesRegressor(
        n_trees,
        max_depth=MAX_DEPTH,
        max_leaf_nodes=MAX_NODES // (2 * n_trees) if 2 * n_rows * n_trees > MAX_NODES else None,
        bootstrap=n_rows < len(t),
        max_samples=n_rows if n_rows < len(t) else None,
        random_state=seed,
    )
    mean, spread = float(t.mean()), float(t.std()) or 1.0
    forest.fit(features, (t - mean) / spread)
    trees = export_trees(forest.estimators_, spread / n_trees, mean)
    return trees.model_copy(update={"directions": directions})


def fit_boosting(u: np.ndarray, t: np.ndarray, seed: int) -> Trees:
    """Gradient-boosted trees for `t` (n_rows,) on `u` (n_rows, n_inputs), scaled to 0-1.

    They start from a response surface, and learn what it leaves.
    """
    trend = fit_linear(u, t)
    rows = np.random.default_rng(seed).permutation(len(t))[:MAX_ROWS]
    u, residual = u[rows], t[rows] - trend(u[rows])
    boosting = GradientBoostingRegressor(
        init="zero",
        n_estimators=80,
        learning_rate=0.1,
        max_depth=5 if len(rows) < BOOSTING_ROWS else 6,
        min_samples_leaf=3,
        subsample=min(0.6, BOOSTING_ROWS / len(rows)),
        max_features=max(min(u.shape[1], 4), u.shape[1] // 3),
        random_state=seed,
    )
    # scikit-learn stops splitting at an absolute impurity, which small units would reach at once.
    spread = float(residual.std()) or 1.0
    boosting.fit(u, residual / spread)
    trees = export_trees(boosting.estimators_[:, 0], spread * boosting.learning_rate)
    return trees.model_copy(update={"trend": trend})


def _with_trend(u: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and their linear trend, across which a tree can then cut in one step."""
    slopes = Ridge(u).fit(t).slopes
    directions = slopes[:, None] / (np.abs(slopes).sum() or 1.0)
    return np.hstack([u, u @ directions]), directions
