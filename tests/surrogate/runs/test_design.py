from itertools import product

import numpy as np
import pytest

from reactorml.surrogate.runs.design import find_design
from reactorml.surrogate.runs.folds import grid_folds, sweep_folds

LEVELS = np.linspace(0, 1, 5)
GRID = np.array(list(product(LEVELS, LEVELS, [0, 1])))
SWEEP = np.array([np.where(np.arange(3) == j, v, 0.5) for j in range(3) for v in LEVELS])


def design(x):
    return find_design(x, list(range(x.shape[1])))


@pytest.mark.parametrize("draw", ["random", "standard_normal", "lognormal"])
def test_random_runs_are_never_taken_for_a_pattern(draw):
    random = getattr(np.random.default_rng(0), draw)
    sizes = product([15, 40, 300], [1, 2, 3, 8], range(5))
    assert {design(random(size=(n, d))).kind for n, d, _ in sizes} == {"scattered"}


def test_a_grids_folds_leave_out_whole_inner_levels():
    found = design(GRID)
    assert (found.kind, list(found.levels), found.complete) == ("grid", [0, 1], True)
    assert not design(GRID[1:]).complete
    left_out = set()
    for fold in grid_folds(GRID, found.levels):
        values = GRID[:, fold.columns[0]]
        assert not set(values[fold.held]) & set(values[fold.others(len(GRID))])
        left_out |= {(fold.columns[0], value) for value in values[fold.held]}
    assert left_out == set(product([0, 1], LEVELS[1:-1]))


def test_a_sweeps_folds_keep_its_base_case_and_its_ends():
    found = design(SWEEP)
    assert found.kind == "sweep"
    held = np.concatenate([fold.held for fold in sweep_folds(SWEEP, found.levels, 3)])
    assert sorted(np.abs(SWEEP[held] - 0.5).sum(axis=1)) == [0.25] * 6


@pytest.mark.parametrize("count", [3, 25])
def test_clusters_are_counted(count):
    random = np.random.default_rng(0)
    x = np.repeat(random.random((count, 4)), 150 // count, axis=0) + random.normal(
        0, 0.01, (150, 4)
    )
    found = design(x)
    assert (found.kind, found.cluster.max() + 1, found.many_clusters) == (
        "clusters",
        count,
        count > 9,
    )


@pytest.mark.parametrize("scatter", [0, 0.003])
@pytest.mark.parametrize("between", [0, 6])
def test_levels_are_found_despite_scatter_and_a_few_runs_between_them(scatter, between):
    random = np.random.default_rng(0)
    x = np.array(list(product(LEVELS[::2], LEVELS, LEVELS)))
    x = np.vstack([x + random.normal(0, scatter, x.shape), random.random((between, 3))])
    found = design(x)
    for own, expected in zip(found.levels.values(), [LEVELS[::2], LEVELS, LEVELS], strict=True):
        np.testing.assert_allclose(own, expected, atol=0.01)
    middle = grid_folds(x, found.levels)[0]
    assert np.abs(x[middle.others(len(x)), 0] - 0.5).min() > 0.24


def test_a_few_levels_need_not_be_equally_common():
    x = np.column_stack([np.random.default_rng(0).random(100), np.repeat([1, 2, 3], [8, 80, 12])])
    assert list(design(x).levels) == [1]
