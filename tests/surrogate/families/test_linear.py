import numpy as np
from sklearn.linear_model import Ridge as LibraryRidge

from reactorml.surrogate.families.linear import Ridge, fit_linear


def test_leave_one_out_errors_equal_refitting_without_each_row():
    rng = np.random.default_rng(0)
    design, target = rng.normal(size=(25, 4)) * [1, 10, 1e-3, 5], rng.normal(size=25)
    fit = Ridge(design).fit(target, np.array([0.1]))
    scaled = design / design.std(axis=0)
    for row in range(25):
        rest = np.arange(25) != row
        other = LibraryRidge(alpha=2.5).fit(scaled[rest], target[rest])
        np.testing.assert_allclose(fit.errors[row], target[row] - other.predict(scaled[[row]])[0])


def test_a_quadratic_is_recovered_despite_constant_and_repeated_columns():
    u = np.random.default_rng(1).random((160, 5))
    u[:, 3], u[:, 4] = 0.5, u[:, 0]
    t = 3 + u[:, 0] - 2 * u[:, 1] * u[:, 2] + u[:, 1] ** 2
    np.testing.assert_allclose(fit_linear(u[:60], t[:60])(u[60:]), t[60:], atol=1e-5)


def test_a_noisy_plane_gets_no_curvature():
    rng = np.random.default_rng(2)
    u = rng.random((200, 6))
    model = fit_linear(u, u @ np.arange(6) + rng.normal(0, 0.1, 200))
    assert model.curvature is None
    np.testing.assert_allclose(model.slopes, np.arange(6), atol=0.1)
