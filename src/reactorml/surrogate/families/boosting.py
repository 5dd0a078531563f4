"""Gradient-boosted trees on top of a response surface."""

from functools import partial

import numpy as np

from reactorml.surrogate.families.linear import fit_linear
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.families.trees import Trees, export_trees
from reactorml.surrogate.scaling.warp import Warp

MAX_ROWS = 20_000
BOOSTING_ROWS = 3_000  # for each tree


def fit_boosting(problem: Problem) -> Trained:
    grow = partial(grow_boosting, seed=problem.seed)
    return problem.fitted_by(grow, Warp.spanning(problem.features))


def grow_boosting(u: np.ndarray, t: np.ndarray, seed: int) -> Trees:
    """Gradient-boosted trees for `t` (n_rows,) on `u` (n_rows, n_inputs), scaled to 0-1.

    They start from a response surface, and learn what it leaves.
    """
    from sklearn.ensemble import GradientBoostingRegressor  # predicting needs no scikit-learn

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
