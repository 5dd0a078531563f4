"""Finding the training domain: the inputs' box, their relations, and where runs failed."""

from collections.abc import Callable, Collection

import numpy as np
from scipy.special import logit
from scipy.stats import hypergeom
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from reactorml.surrogate.families.linear import Linear, Ridge
from reactorml.surrogate.families.trees import Trees, export_trees
from reactorml.surrogate.scaling.warp import skewed_columns, straightened
from reactorml.surrogate.uncertainty.domain import Boxes, Domain, Failures, Relations, Sweeps

FALSE_ALARMS = 0.01  # the share of fresh draws that the box, or the relations, may turn away
AT_LEVEL = 0.01  # of the range: nearer than this to a level is at it
LEVEL_SCATTER = 0.1  # of the range: the most that one of two levels may span
BASE_SHARE = 0.3  # of the runs, from which an input's commonest value is its base
MAX_BASES, MAX_SWEPT_ROWS = 5, 2_000
TAIL_ROWS = 6
MAX_MARGIN = 0.25  # of the range
RELATION_ROWS = 2_000
RELATION_UNEXPLAINED = 0.5  # the most variance that a relation leaves
MAX_SQUARED_INPUTS = 30
FAILURE_ROWS = 20_000
FAILURE_FOLDS = 5
FAILURE_P_VALUE = 0.005

Learner = Callable[[np.ndarray, np.ndarray, float], Linear | Trees]


def fit_domain(
    x: np.ndarray,
    y: np.ndarray,
    failed_x: np.ndarray,
    failed_predicted: np.ndarray,
    *,
    run: np.ndarray | None = None,
    exact: Collection[int] = (),
    cluster: np.ndarray | None = None,
    swept: Collection[int] = (),
) -> Domain:
    """The domain of the finished rows `x` (n_rows, n_inputs), with outputs (n_rows, n_outputs).

    Parameters
    ----------
    failed_x, failed_predicted : the failed rows' inputs and predicted outputs, if any.
    run, cluster : (n_rows,), each row's run, and its cluster if nothing is known between those.
    exact : the inputs whose ends were chosen and not drawn, so that they get no margin.
    swept : the inputs of a sweep. A few runs that move several do not show how they interact.
    """
    logged = skewed_columns(x)
    centre, gain = _standardising(straightened(x, logged))
    z, failed_z = ((straightened(own, logged) - centre) * gain for own in (x, failed_x))
    # Margins come from the spacing of independent values, so one row stands for each run.
    drawn = np.arange(len(x))
    if run is not None and len(np.unique(run)) < len(x):
        order = _spread_rows(len(x), len(x))
        drawn = order[np.unique(run[order], return_index=True)[1]]

    def box(rows: np.ndarray) -> np.ndarray:
        """The low and the high end (2, n_inputs) around some of the `drawn` rows."""
        ends = np.array(_limits(straightened(x[rows], logged)))
        ends[:, logged] = np.exp(ends[:, logged])
        ends[:, list(exact)] = [x[:, list(exact)].min(axis=0), x[:, list(exact)].max(axis=0)]
        # A limit, typed again with fewer digits, is still inside.
        return ends + [[-1e-6], [1e-6]] * np.minimum(np.abs(ends), ends[1] - ends[0])

    low, high = box(drawn)
    sweeps = _fit_sweeps(x, swept)
    islands = _two_levels(x) + ([] if sweeps else _swept_lines(x))
    if cluster is not None:
        own = np.array([box(drawn[cluster[drawn] == k]) for k in np.unique(cluster[drawn])])
        islands.append(Boxes(columns=list(range(x.shape[1])), low=own[:, 0], high=own[:, 1]))
    return Domain(
        low=np.minimum(low, x.min(axis=0)),
        high=np.maximum(high, x.max(axis=0)),
        centre=centre,
        gain=gain,
        relations=_fit_relations(z[drawn]),
        failures=_fit_failures(z, y, failed_z, failed_predicted) if len(failed_x) else None,
        logged=logged,
        islands=islands,
        sweeps=sweeps,
    )


def _two_levels(x: np.ndarray) -> list[Boxes]:
    """Two values of an input show nothing of the output's shape between them."""
    islands = []
    for column, values in enumerate(x.T):
        upper = values > (values.min() + values.max()) / 2
        if not upper.any():
            continue
        sides = values[~upper], values[upper]
        low, high = (np.array([[end(side)] for side in sides]) for end in (np.min, np.max))
        # Values as achieved scatter about their levels, but a few outliers make no level.
        scatter = LEVEL_SCATTER if min(map(len, sides)) >= max(len(x) / 5, TAIL_ROWS) else 0.0
        if (high - low).max() <= scatter * np.ptp(values):
            near = AT_LEVEL * np.ptp(values)
            islands.append(Boxes(columns=[column], low=low - near, high=high + near))
    return islands


def _swept_lines(x: np.ndarray) -> list[Boxes]:
    """Sweeps from a few base cases show nothing but their own lines."""
    if len(x) > MAX_SWEPT_ROWS:
        return []
    cases = np.unique(x, axis=0)
    lines, lines_through = [], np.zeros(len(cases), int)
    for column in range(x.shape[1]):
        others = np.delete(cases, column, axis=1)
        _, line, sizes = np.unique(others, axis=0, return_inverse=True, return_counts=True)
        if len(own := np.flatnonzero(sizes >= 3)) > MAX_BASES:
            return []
        lines += [cases[line == number] for number in own]
        lines_through += np.isin(line, own)
    # In a grid, several lines pass through each run.
    if len(lines) <= x.shape[1] or np.mean(lines_through == 1) < 2 / 3:
        return []
    near = AT_LEVEL * np.ptp(x, axis=0)
    low, high = (np.array([end(line, axis=0) for line in lines]) for end in (np.min, np.max))
    return [Boxes(columns=list(range(x.shape[1])), low=low - near, high=high + near)]


def _fit_sweeps(x: np.ndarray, swept: Collection[int]) -> Sweeps | None:
    base, rests = np.empty(x.shape[1]), np.zeros(x.shape[1], bool)
    for column, own in enumerate(x.T):
        values, counts = np.unique(own, return_counts=True)
        base[column] = values[counts.argmax()]
        rests[column] = counts.max() >= min(BASE_SHARE * len(x), 3 * np.median(counts))
    moved = (x != base).astype(np.float32)
    together = moved.T @ moved > 0
    together[np.ix_(list(swept), list(swept))] = False
    apart = ~together & np.outer(rests, rests) & ~np.eye(len(base), dtype=bool)
    # The nearest other value bounds the tolerance, as a sweep may span decades.
    near = np.where(moved, np.abs(x - base), np.inf).min(axis=0) / 10
    near = np.minimum(near, AT_LEVEL * np.ptp(x, axis=0))
    return Sweeps(low=base - near, high=base + near, apart=apart) if apart.any() else None


def _standardising(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values.mean(axis=0), 1 / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)


def _limits(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's range, widened so that few fresh rows leave any of them.

    A fresh value passes the largest of n with probability 1 / (n + 1). Beyond it the tail is taken
    as exponential, with the scale of the last few values: a sharp edge gets almost no margin.
    """
    n_rows, n_columns = values.shape
    ordered = np.sort(values, axis=0)
    if n_rows == 1:
        return ordered[0], ordered[0]
    n_tail = max(min(TAIL_ROWS, n_rows // 4), 1)
    reach = max(np.log(2 * n_columns / ((n_rows + 1) * FALSE_ALARMS)), 0.5)
    below = ordered[n_tail] - ordered[:n_tail].mean(axis=0)
    above = ordered[-n_tail:].mean(axis=0) - ordered[-n_tail - 1]
    margins = np.minimum(reach * np.array([below, above]), MAX_MARGIN * (ordered[-1] - ordered[0]))
    return ordered[0] - margins[0], ordered[-1] + margins[1]


def _spread_rows(n_rows: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(n_rows)[:most]


def _fit_relations(z: np.ndarray) -> Relations | None:
    """Regress each input, and its square, on the other inputs, and bound what they explain."""
    n_inputs = z.shape[1]
    terms = np.hstack([z, z**2])
    rows = _spread_rows(len(z), RELATION_ROWS)
    sample = terms[rows]
    n_terms = 2 * n_inputs if n_inputs <= MAX_SQUARED_INPUTS else n_inputs
    weights, residuals = [], []
    for term in range(n_terms):
        others = np.flatnonzero(np.arange(n_terms) % n_inputs != term % n_inputs)
        fit = Ridge(sample[:, others]).fit(sample[:, term])
        if np.mean(fit.errors**2) < RELATION_UNEXPLAINED * sample[:, term].var() - 1e-12:
            weight = np.zeros(2 * n_inputs)
            weight[term], weight[others] = 1, -fit.slopes
            residual = terms @ weight
            residual[rows] = fit.errors + fit.intercept
            weights.append(weight)
            residuals.append(residual)
    if not weights:
        return None
    low, high = _limits(np.column_stack(residuals))
    # An exact relation, such as fractions that sum to one, must survive rounded inputs.
    slack = 0.02
    return Relations(weights=np.column_stack(weights), low=low - slack, high=high + slack)


def _fit_failures(
    z: np.ndarray, y: np.ndarray, failed_z: np.ndarray, failed_predicted: np.ndarray
) -> Failures | None:
    """Keep each classifier whose region, cross-validated, holds more failures than chance."""
    centre, gain = _standardising(y)
    failures = Failures(centre=centre, gain=gain, scores=[])
    features = np.vstack([failures.features(z, y), failures.features(failed_z, failed_predicted)])
    rows = np.sort(_spread_rows(len(features), FAILURE_ROWS))
    features, failed = np.nan_to_num(features[rows]).clip(-1e3, 1e3), rows >= len(z)
    if min(failed.sum(), (~failed).sum()) < 2:
        return None
    # Failures that strike anywhere set the base rate; a region is a third of the way to certainty.
    risk = failed.mean() + (1 - failed.mean()) / 3
    # The failed rows are last, so dealing the rows in turn spreads them over the folds.
    folds = np.arange(len(failed)) % FAILURE_FOLDS
    learners: tuple[Learner, ...] = (_corners, _half_space)
    for learner in learners:
        flagged = np.zeros(len(failed), bool)
        for fold in range(FAILURE_FOLDS):
            held = folds == fold
            flagged[held] = learner(features[~held], failed[~held], risk)(features[held]) > 0
        hits = (flagged & failed).sum()
        if hypergeom.sf(hits - 1, len(failed), failed.sum(), flagged.sum()) < FAILURE_P_VALUE:
            failures.scores.append(learner(features, failed, risk))
    return failures if failures.scores else None


def _corners(features: np.ndarray, failed: np.ndarray, risk: float) -> Trees:
    """A small tree, for failures past limits on a few inputs or outputs."""
    # A split must pay, in bits, for naming its feature and its place.
    price = np.log2(features.size) / len(failed)
    tree = DecisionTreeClassifier(
        criterion="entropy", max_depth=5, ccp_alpha=0.75 * price, random_state=0
    )
    return export_trees([tree.fit(features, failed)], 1.0, -risk)


def _half_space(features: np.ndarray, failed: np.ndarray, risk: float) -> Linear:
    """Logistic regression, for failures beyond a limit that many inputs share."""
    model = LogisticRegression(max_iter=1000).fit(features, failed)
    intercept = float(model.intercept_[0] - logit(risk))
    return Linear(centre=np.zeros(features.shape[1]), intercept=intercept, slopes=model.coef_[0])
