"""The weight-space solver against dense solves."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from reactorml.flux.gp.paper import IsotropicGP
from reactorml.flux.modes import hyperparameters
from reactorml.flux.modes.modal import Group, GroupSolution, Modes
from reactorml.flux.modes.state_kernel import StateKernel


def wires(random, n, m, columns, shared_grid):
    states = random.normal(size=(n, columns))
    z = np.tile(np.linspace(-1.7, 1.7, m), (n, 1))
    if not shared_grid:
        z += random.uniform(-0.02, 0.02, z.shape)
    noise = random.uniform(0.05, 0.2, z.shape) ** 2
    values = np.cos(z + 0.3 * states[:, :1]) + random.normal(0, np.sqrt(noise))
    values[random.random(z.shape) < 0.1] = np.nan
    return states, z, values, noise


def points(states, z):
    return np.column_stack([np.repeat(states, z.shape[1], axis=0), z.ravel()])


@pytest.mark.parametrize("shared_grid", [True, False])
@pytest.mark.parametrize(("columns", "length_scale"), [(1, 0.25), (1, 1.5), (3, 0.8)])
def test_the_papers_gp_equals_scikit_learn(shared_grid, columns, length_scale):
    random = np.random.default_rng(columns)
    states, z, values, noise = wires(random, 24, 40, columns, shared_grid)
    gp = IsotropicGP(states, z, values, noise, length_scale, 1.3)
    seen = np.isfinite(values).ravel()
    dense = GaussianProcessRegressor(
        ConstantKernel(1.3**2) * RBF(length_scale), alpha=noise.ravel()[seen], optimizer=None
    ).fit(points(states, z)[seen], values.ravel()[seen])

    new_states = np.vstack([random.normal(size=(5, columns)), np.full(columns, 4.0)])
    new_z = random.uniform(-1.8, 1.8, (6, 15))
    mean, variance = gp.predict(new_states, new_z)
    dense_mean, dense_std = dense.predict(points(new_states, new_z), return_std=True)
    np.testing.assert_allclose(mean.ravel(), dense_mean, atol=1e-6, rtol=0)
    np.testing.assert_allclose(np.sqrt(variance).ravel(), dense_std, atol=1e-6, rtol=0)
    assert gp.log_likelihood == pytest.approx(dense.log_marginal_likelihood_value_, abs=1e-6)


@pytest.mark.parametrize("shared_grid", [True, False])
@pytest.mark.parametrize("rough", [True, False])
def test_the_default_gp_equals_a_dense_solve(shared_grid, rough):
    random = np.random.default_rng(1)
    n, m, q = 14, 25, 4
    states, z, values, noise = wires(random, n + 1, m, 2, shared_grid)
    grid, table = np.linspace(-1.8, 1.8, 30), np.linalg.qr(random.normal(size=(30, q)))[0]
    offset, signal, deviation = random.uniform(0.1, 2, (3, q))
    oddness, scales = np.append(random.uniform(0.5, 5, n), 1.0), np.array([1.5, 4.0])
    group = Group(
        states=states[:n],
        z=z[:1] if shared_grid else z[:n],
        values=values[:n],
        noise_variance=noise[:n],
        offset=offset,
        signal=signal,
        deviation=deviation,
        oddness=oddness[:n],
        typical_noise=np.ones(30),
    )
    modes = Modes(grid=grid, table=table, length_scale=1.0)
    solution = GroupSolution(group, modes, StateKernel(length_scales=scales, rough=rough))

    curve = np.repeat(np.arange(n + 1), m)
    basis = np.column_stack([np.interp(z.ravel(), grid, column) for column in table.T])
    between_states = (Matern(scales, nu=1.5) if rough else RBF(scales))(states[curve])

    def covariance(odd):
        own = (curve[:, None] == curve) * odd[curve]
        terms = [(offset, 1), (signal, between_states), (deviation, own)]
        return sum((basis * variance) @ basis.T * factor for variance, factor in terms)

    def dense(left_out):
        full = covariance(np.where(np.arange(n + 1) == left_out, 1.0, oddness))
        new = curve == left_out
        seen = np.isfinite(values.ravel()) & (curve < n) & ~new
        noisy = full[seen][:, seen] + np.diag(noise.ravel()[seen])
        gain = np.linalg.solve(noisy, full[seen][:, new]).T
        variance = np.diag(full[new][:, new] - gain @ full[seen][:, new])
        likelihood = multivariate_normal(cov=noisy).logpdf(values.ravel()[seen])
        return gain @ values.ravel()[seen], variance, likelihood

    *expected, likelihood = dense(n)
    np.testing.assert_allclose(
        np.array(solution.predict(states[n:], z[n:]))[:, 0], expected, atol=1e-7
    )
    assert solution.posterior.log_likelihood == pytest.approx(likelihood, abs=1e-6)
    np.testing.assert_allclose(np.array(solution.leave_one_out())[:, 3], dense(3)[:2], atol=1e-7)


@pytest.mark.parametrize("rough", [True, False])
def test_the_likelihoods_gradient_equals_finite_differences(rough):
    random = np.random.default_rng(2)
    states, coefficients = random.normal(size=(2, 12, 3))
    blocks = [hyperparameters._Block(0, states, coefficients, random.uniform(0.5, 3, 12))]
    signal, scatter, importance = random.uniform(0.2, 1, (3, 1, 3))

    def cost(logs):
        kernel = StateKernel(length_scales=np.exp(logs[:3]), rough=rough)
        factors = np.exp(logs[3:])
        return hyperparameters._cost(
            blocks, kernel, signal * factors[0], scatter * factors[1], importance[0]
        )

    logs = random.normal(0, 0.3, 5)
    np.testing.assert_allclose(cost(logs)[1], approx_fprime(logs, lambda x: cost(x)[0]), atol=1e-4)


def test_fitting_finds_the_input_that_matters_the_scatter_and_the_odd_curve():
    random = np.random.default_rng(3)
    states = random.normal(size=(150, 2))
    coefficients = np.column_stack([np.sin(2 * states[:, 0]), np.cos(states[:, 0])])
    coefficients += random.normal(0, 0.1, coefficients.shape)
    coefficients[7] += 2
    fitted = hyperparameters.fit_hyperparameters([states], [coefficients], rough=False)
    assert fitted.kernel.length_scales[1] > 5 * fitted.kernel.length_scales[0]
    np.testing.assert_allclose(np.sqrt(fitted.scatter), 0.1, rtol=0.3)
    assert fitted.oddness[0][7] > 10 * np.delete(fitted.oddness[0], 7).max()
