"""Extremely randomised trees, within a budget of nodes."""

from functools import partial

import numpy as np

from reactorml.surrogate.families.linear import Ridge
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.families.trees import Trees, export_trees
from reactorml.surrogate.scaling.warp import Warp

MAX_NODES = 150_000  # of 24 bytes each
MAX_DEPTH = 24
FOREST_ROWS = 8_000  # for each tree


def fit_forest(problem: Problem) -> Trained:
    grow = partial(grow_forest, seed=problem.seed)
    return problem.fitted_by(grow, Warp.spanning(problem.features))


def grow_forest(u: np.ndarray, t: np.ndarray, seed: int) -> Trees:
    """Extremely randomised trees for `t` (n_rows,) on `u` (n_rows, n_inputs), scaled to 0-1."""
    from sklearn.ensemble import ExtraTreesRegressor  # predicting needs no scikit-learn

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


def _with_trend(u: np.ndarray, t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and their linear trend, across which a tree can then cut in one step."""
    slopes = Ridge(u).fit(t).slopes
    directions = slopes[:, None] / (np.abs(slopes).sum() or 1.0)
    return np.hstack([u, u @ directions]), directions
