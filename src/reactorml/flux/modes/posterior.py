"""The exact posterior of a GP over profiles, solved in weight space.

Symbols: n profiles of m points each, p state features, q axial features. Profile i is

    y_i(z) = b(z) . (W^T a_i + d_i) + noise,

with a_i its state features, b(z) the axial features, W a (p, q) matrix of independent normal
weights, and d_i a normal deviation that the whole profile shares. Each profile enters through
a (q, q) information matrix, so the cost is O(n m q^2 + (p q)^3) where a dense solve takes
O((n m)^3). Gaps and noise per point cost nothing extra.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

STATES_PER_SOLVE = 128


@dataclass(frozen=True)
class Coefficients:
    """Normal beliefs about the axial coefficients W^T a at k states.

    Attributes
    ----------
    mean : ndarray, shape (k, q)
    covariance : ndarray, shape (k, q, q)
    """

    mean: np.ndarray
    covariance: np.ndarray

    def along(self, axial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance, shape (k, m), at axial features of shape (k, m, q) or (m, q)."""
        mean = (axial @ self.mean[:, :, None])[:, :, 0]
        if axial.ndim == 2 and len(mean) > axial.shape[1]:
            return mean, self.covariance.reshape(len(mean), -1) @ _pairs(axial).T
        return mean, np.sum((axial @ self.covariance) * axial, axis=-1)


class Posterior:
    """The weights' posterior given profiles.

    Parameters
    ----------
    state : ndarray, shape (n, p)
    axial : ndarray, shape (n, m, q), or (m, q) for a shared grid
    values, noise_variance : ndarray, shape (n, m)
        NaN in `values` marks a point that was not measured.
    weight_std : float or ndarray, shape (p, q)
        Prior standard deviation of each weight.
    deviation_variance : ndarray, shape (n, q), optional
        Prior variance of each profile's own deviation.

    Attributes
    ----------
    log_likelihood : the log marginal likelihood of the values.
    """

    def __init__(
        self,
        state: np.ndarray,
        axial: np.ndarray,
        values: np.ndarray,
        noise_variance: np.ndarray,
        weight_std: np.ndarray | float = 1.0,
        deviation_variance: np.ndarray | None = None,
    ) -> None:
        (n, p), q = state.shape, axial.shape[-1]
        measured = np.isfinite(values)
        precision = np.divide(1.0, noise_variance, out=np.zeros(values.shape), where=measured)
        values = np.where(measured, values, 0.0)

        if axial.ndim == 2:
            information = (precision @ _pairs(axial)).reshape(n, q, q)
        else:
            information = (axial.transpose(0, 2, 1) * precision[:, None, :]) @ axial
        evidence = np.swapaxes(axial, -1, -2) @ (precision * values)[:, :, None]
        misfit = np.sum(precision * values**2)
        log_determinant = np.sum(np.log(2 * np.pi / precision[measured]))

        if deviation_variance is not None:
            # Woodbury's identity integrates out each profile's deviation.
            damping = np.eye(q) + information * deviation_variance[:, None, :]
            damped = np.linalg.solve(damping, np.concatenate([information, evidence], axis=2))
            misfit -= np.sum(evidence[:, :, 0] * deviation_variance * damped[:, :, q])
            log_determinant += np.linalg.slogdet(damping)[1].sum()
            information, evidence = damped[:, :, :q], damped[:, :, q:]

        self._state, self._information, self._evidence = state, information, evidence
        self._weight_std = np.broadcast_to(weight_std, (p, q))
        std = self._weight_std.ravel()

        system = (_pairs(state).T @ information.reshape(n, q * q)).reshape(p, p, q, q)
        system = system.transpose(0, 2, 1, 3).reshape(p * q, p * q)
        system *= std
        system *= std[:, None]
        system[np.diag_indices(p * q)] += 1.0
        # The transpose of a symmetric matrix is itself, in the order that LAPACK works on in place.
        self._factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)

        target = (state.T @ evidence[:, :, 0]).ravel() * std
        weights = cho_solve((self._factor, True), target, check_finite=False)
        self._weights = (weights * std).reshape(p, q)
        log_determinant += 2 * np.log(self._factor.diagonal()).sum()
        self.log_likelihood = -0.5 * float(misfit - target @ weights + log_determinant)

    def at(self, state: np.ndarray) -> Coefficients:
        """Beliefs at state features of shape (k, p)."""
        p, q = self._weights.shape
        if len(state) > p * p / 3:
            # With so many states, the weights' whole covariance repays its cost.
            covariance = _pairs(state) @ self._covariance()
            return Coefficients(state @ self._weights, covariance.reshape(-1, q, q))
        covariance = np.empty((len(state), q, q))
        # With more states than features, one inverse is cheaper than a solve for each state.
        inverse = self._inverse_factor() if len(state) > p / 2 else None
        for start in range(0, len(state), STATES_PER_SOLVE):
            some = state[start : start + STATES_PER_SOLVE]
            if inverse is None:
                readout = np.einsum("kp,pq,qr->krpq", some, self._weight_std, np.eye(q))
                columns = readout.reshape(-1, p * q).T
                root = solve_triangular(self._factor, columns, lower=True, check_finite=False).T
            else:
                root = some @ inverse
            root = root.reshape(len(some), q, p * q)
            covariance[start : start + len(some)] = root @ root.transpose(0, 2, 1)
        return Coefficients(state @ self._weights, covariance)

    def leave_one_out(self) -> Coefficients:
        """Beliefs at each training profile's state, had that whole profile not been seen."""
        seen = self.at(self._state)
        removal = np.eye(seen.mean.shape[1]) - seen.covariance @ self._information
        mean = seen.mean[:, :, None] - seen.covariance @ self._evidence
        solved = np.linalg.solve(removal, np.concatenate([mean, seen.covariance], axis=2))
        return Coefficients(solved[:, :, 0], solved[:, :, 1:])

    def _covariance(self) -> np.ndarray:
        """The weights' covariance, by pair of state and pair of axial features: (p * p, q * q)."""
        p, q = self._weights.shape
        root = self._inverse_factor().reshape(p * q, p * q)
        return (root @ root.T).reshape(p, q, p, q).transpose(0, 2, 1, 3).reshape(p * p, q * q)

    def _inverse_factor(self) -> np.ndarray:
        """The factor's inverse, transposed and times the weights' prior: shape (p, q * p * q)."""
        inverse = lapack.dtrtri(self._factor, lower=True)[0].T
        inverse *= self._weight_std.reshape(-1, 1)
        return inverse.reshape(len(self._weights), -1)


def _pairs(features: np.ndarray) -> np.ndarray:
    """The products, shape (k, q * q), of each two features of (k, q)."""
    return (features[:, :, None] * features[:, None, :]).reshape(len(features), -1)
