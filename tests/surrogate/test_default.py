import numpy as np
import pytest
from scipy.optimize import minimize

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.simulators.fuel_rod import TRAINING_PRIORS, FuelRod
from reactorml.surrogate import search
from reactorml.surrogate.default import SearchSettings, blend_weights, fit_default
from reactorml.surrogate.families.part import blend
from reactorml.surrogate.runs.folds import run_folds
from reactorml.surrogate.scaling.jumps import find_jumps
from reactorml.surrogate.scaling.limits import find_limits
from reactorml.surrogate.training import Training, learn_scalings


def rows(x, y):
    names, run = [str(index) for index in range(y.shape[1])], np.arange(len(x))
    return Training(names, x, y, run, run, [find_limits] * len(names))


def fit(x, y, jobs=1, **options):
    settings = SearchSettings(trials=2, **options)
    return fit_default(
        rows(x, y), run_folds(np.arange(len(x)), settings.folds, 0), settings, 0, jobs
    )


@pytest.mark.parametrize("n_rows", [60, 520])
def test_a_fold_learns_nothing_from_the_rows_that_score_it(n_rows):
    x = np.random.default_rng(0).random((n_rows, 1))
    y, folds = np.exp(2 * x) + (n_rows < 100) * (x > 0.5), run_folds(np.arange(n_rows), 3, 0)
    spoilt = y.copy()
    spoilt[folds[0].held] *= 1 + 1e-7 * x[folds[0].held]
    one, other = (learn_scalings(rows(x, own), folds, 1)[1][0] for own in (y, spoilt))
    np.testing.assert_array_equal(one[0].kernel.values, other[0].kernel.values)
    assert not np.array_equal(one[1].kernel.values, other[1].kernel.values)
    assert len({tuple(own.jumps.gaps) for own in one}) > 1 or n_rows > 100


def test_an_unknown_family_is_refused_and_so_is_one_for_curves():
    with pytest.raises(ValueError, match="no family 'xgboost'"):
        SearchSettings(candidates=["gp", "xgboost"])
    with pytest.raises(InputError, match="modes learns curves"):
        SearchSettings(candidates=["modes"]).families(curves=False)


def test_blend_weights_equal_a_constrained_optimiser():
    errors = np.random.default_rng(0).normal(size=(200, 3)) * [1, 1.2, 1.5]
    best = minimize(
        lambda weights: np.mean((errors @ weights) ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    )
    np.testing.assert_allclose(blend_weights(errors), best.x, atol=1e-5)
    assert blend_weights(errors * [1, 9, 1e6]).tolist() == [1, 0, 0]


def test_a_jump_is_found_and_smooth_or_noisy_outputs_have_none():
    random = np.random.default_rng(0)
    x = random.random((400, 4))
    smooth = np.exp(3 * x[:, 0]) * x[:, 1] / 10
    jumps = find_jumps(x, smooth + 2 * (x[:, 2] > 0.3))
    assert jumps.columns == [2]
    assert jumps.thresholds == pytest.approx([0.3], abs=0.01)
    for y in (smooth, random.normal(size=400), x[:, 0], np.ones(400)):
        assert not find_jumps(x, y).columns


def test_seventy_runs_of_the_rod_give_a_surrogate_within_ten_kelvin():
    rod = FuelRod()
    x = Priors(TRAINING_PRIORS).sample(1070, "random", 0)[list(rod.inputs)].to_numpy()
    y = rod.means(x)
    fitted = fit(x[:70], y[:70])
    error = np.abs(blend(fitted.parts[0], x[70:]) - y[70:, 0]).mean()
    assert error < 10
    assert np.abs(fitted.out_of_fold[0] - y[fitted.rows]).mean() > 0.7 * error
    refitted = fitted.refit(rows(x[:300], y[:300]), jobs=1)
    assert np.abs(blend(refitted[0], x[300:]) - y[300:, 0]).mean() < error / 2


def test_each_output_gets_its_own_model_whatever_the_number_of_workers():
    x = np.random.default_rng(1).random((320, 2))
    y = np.column_stack([10 ** (6 * x[:, 0] - x[:, 1]), x[:, 1] + (x[:, 0] > 0.5), 0 * x[:, 0]])
    serial, parallel = (fit(x[:220], y[:220], jobs, folds=3) for jobs in (1, 2))
    np.testing.assert_array_equal(serial.out_of_fold, parallel.out_of_fold)
    for parts, truth in zip(serial.parts, y[220:].T, strict=True):
        assert np.mean(np.isclose(blend(parts, x[220:]), truth, rtol=0.01, atol=1e-3)) > 0.97


def test_a_refit_moves_a_threshold_past_new_rows():
    x = np.append(np.linspace(0, 1, 40), 0.495)[:, None]  # without the last, the threshold is 0.5
    y = np.sin(2 * x) + (x > 0.49)
    (parts,) = fit(x[:-1], y[:-1], candidates=["gp"], folds=2).refit(rows(x, y), jobs=1)
    probe = np.linspace(0.5, 1, 200)[:, None]
    assert np.abs(blend(parts, probe) - np.sin(2 * probe[:, 0]) - 1).max() < 1e-3
    assert 0.487 < parts[0].jumps.thresholds[0] < 0.495


def test_a_search_without_a_finished_trial_is_explained(monkeypatch):
    monkeypatch.setattr(search, "search_error", lambda *_: [np.nan])
    x = np.linspace(0, 1, 12)[:, None]
    with pytest.raises(InputError, match="No network design"):
        fit(x, x**2, candidates=["network"])
