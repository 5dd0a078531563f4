import numpy as np
import pytest

from reactorml.surrogate.uncertainty.band_fit import conformal_quantile, fit_band


def draw(kind, n_rows, rng):
    x = rng.random((n_rows, 6))
    predicted, noise = 5 + 3 * x[:, 0], rng.normal(size=n_rows)
    if kind == "decades":
        predicted = 10 ** (8 * x[:, 0] - 9)
        return x, predicted, predicted * np.exp(0.3 * noise)
    if kind == "rounded":
        return x, predicted, np.round(predicted + 0.03 * noise, 1)
    if kind == "plateau":
        predicted = np.maximum(predicted - 6.5, 0)
    error = {
        "even": noise,
        "heavy": rng.standard_t(2, n_rows),
        "uneven": noise * np.exp(3 * x[:, 1] - 2),
        "plateau": noise * predicted,
    }[kind]
    return x, predicted, predicted + 0.1 * error


@pytest.mark.parametrize("n_rows", [50, 500])
@pytest.mark.parametrize("kind", ["even", "heavy", "uneven", "decades", "rounded", "plateau"])
def test_fresh_runs_are_covered(kind, n_rows):
    rng, covered = np.random.default_rng(0), []
    for _ in range(30):
        band = fit_band(*draw(kind, n_rows, rng))
        x, predicted, y = draw(kind, 2000, rng)
        lower, upper = band.interval(x, predicted)
        covered.append(np.mean((lower <= y) & (y <= upper)))
    assert 0.925 < np.mean(covered) < 0.975


def test_cases_far_from_a_crowd_of_runs_are_covered_and_those_in_it_keep_a_narrow_band():
    rng, covered, ratios = np.random.default_rng(0), [], []

    def runs(crowded, spread):
        x = np.vstack([rng.uniform(0.25, 0.35, (crowded, 4)), rng.random((spread, 4))])
        std = 1e-4 + np.sum((x - 0.3) ** 2, axis=1)
        return x, np.full(len(x), 10.0), rng.normal(10, std)

    for _ in range(30):
        band = fit_band(*runs(70, 12))
        (x, predicted, y), inner = runs(0, 1000), runs(1000, 0)
        lower, upper = band.interval(x, predicted)
        covered.append(np.mean((lower <= y) & (y <= upper)))
        ratios.append(band.std(*inner[:2]).mean() / band.std(x, predicted).mean())
    assert 0.93 < np.mean(covered) < 0.99
    assert np.mean(ratios) < 0.02  # the true ratio is 0.007


def test_the_deviation_follows_the_true_one():
    rng = np.random.default_rng(1)
    band = fit_band(*draw("uneven", 3000, rng))
    x, predicted, _ = draw("uneven", 500, rng)
    ratio = band.std(x, predicted) / (0.1 * np.exp(3 * x[:, 1] - 2))
    assert np.abs(np.log(ratio)).mean() < 0.1

    band = fit_band(*draw("decades", 1000, rng))
    x, predicted, _ = draw("decades", 500, rng)
    assert np.abs(np.log(band.std(x, predicted) / (0.32 * predicted))).mean() < 0.1


def test_the_band_widens_outside_the_training_range():
    band = fit_band(*draw("even", 200, np.random.default_rng(2)))
    x = np.full((3, 6), 0.5)
    x[:, 3] = [0.9, 1.2, 2.0]
    inside, near, far = band.std(x, np.full(3, 6.0))
    assert 2 * inside < near < far / 2


def test_a_perfect_model_has_a_finite_narrow_band():
    x, predicted, _ = draw("plateau", 40, np.random.default_rng(3))
    std = fit_band(x, predicted, predicted).std(x, predicted)
    assert ((std > 0) & (std < 1e-9)).all()


def test_the_quantile_has_its_finite_sample_rank():
    assert conformal_quantile(np.arange(1.0, 40)) == pytest.approx(38)
    assert conformal_quantile(np.arange(1.0, 11)) > 10


@pytest.mark.parametrize("tiny", [1e-6, 1e-12, 1e-30])
def test_outputs_that_start_near_zero_keep_the_width_of_their_errors(tiny):
    random = np.random.default_rng(0)
    x = random.random((1000, 2))
    y = np.where(x[:, 0] < 0.2, tiny, x[:, 0])
    predicted = y + random.normal(0, 1e-4, len(y))
    lower, upper = fit_band(x, predicted, y).interval(x, predicted)
    assert np.mean(upper - lower) == pytest.approx(2 * 1.96e-4, rel=0.15)
