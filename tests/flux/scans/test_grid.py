import numpy as np

from reactorml.flux.scans.grid import column_means, off_grid, onto_grid


def test_interpolation_equals_a_loop_in_both_directions():
    random = np.random.default_rng(0)
    grid = np.linspace(1, 9, 17)
    z = np.linspace(0, 10, 30) + random.uniform(-0.1, 0.1, (5, 30))
    values = random.normal(size=z.shape)
    table = onto_grid(z, values, grid)
    np.testing.assert_allclose(
        table, [np.interp(grid, *row) for row in zip(z, values, strict=True)]
    )
    back = [np.interp(heights, grid, row) for heights, row in zip(z, table, strict=True)]
    np.testing.assert_allclose(off_grid(grid, table, z), back)


def test_a_missing_stretch_stays_missing():
    z = np.arange(40.0)[None]
    values = np.where((z >= 10) & (z < 20), np.nan, z)
    table = onto_grid(z, values, np.array([5.5, 15.5, 25.5, 45.0]))
    np.testing.assert_array_equal(table, [[5.5, np.nan, 25.5, np.nan]])


def test_column_means_skip_gaps_and_bridge_empty_columns():
    values = np.array([[1, np.nan, 3], [3, np.nan, np.nan]])
    np.testing.assert_allclose(column_means(values), [2, 2.5, 3])
