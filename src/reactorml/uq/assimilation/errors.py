"""The distribution of the differences r, shape (n, m), between predictions and measurements."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy.linalg import eigh, solve_triangular
from scipy.special import softmax

from reactorml.networks.forward import Array

SCATTER = 1.0
"""Where outputs' discrepancies differ in size, the standard deviation of their logarithms."""
AFFECTED_SHARES = (0.3, 0.07)
"""Where only some outputs have a discrepancy, their share."""
FLOOR = -300.0
"""Of relative log likelihoods. Lower ones weigh nothing, and slow arithmetic as they underflow."""


@dataclass(frozen=True)
class Block:
    """Measurements whose errors depend on each other, and share a size of discrepancy.

    Attributes
    ----------
    index : shape (m_b,), which they are.
    basis : shape (m_b, m_b). `r[:, index] @ basis` is independent at every size.
    precisions : shape (m_b, n_sizes), of those components; 1 without a discrepancy.
    """

    index: np.ndarray
    basis: np.ndarray
    precisions: np.ndarray

    def by_size(self, r: Array, xp: ModuleType = np) -> Array:
        """Log likelihoods, shape (n, n_sizes), relative to a perfect fit with no discrepancy."""
        components = xp.matmul(xp.take(r, self.index, axis=1), self.basis)
        squares = xp.matmul(components * components, self.precisions)
        return (squares - np.log(self.precisions).sum(axis=0)) * -0.5


class Errors:
    """Normal errors of a known `covariance`, shape (m, m).

    Attributes
    ----------
    sizes : shape (n_sizes,), the sizes that a discrepancy may have; here only 0.
    hypotheses : shape (n_hypotheses, n_sizes). Each is a distribution from which every block
        draws its size, and all are equally likely.
    """

    def __init__(self, covariance: np.ndarray) -> None:
        m = len(covariance)
        self.covariance = covariance
        whitening = solve_triangular(np.linalg.cholesky(covariance), np.eye(m), lower=True).T
        self.blocks = [Block(np.arange(m), whitening, np.ones((m, 1)))]
        self.sizes, self.hypotheses = np.zeros(1), np.ones((1, 1))

    def residuals(self, r: Array, xp: ModuleType = np) -> Array:
        """Values whose squares sum to minus twice the log likelihood."""
        return xp.matmul(r, self.blocks[0].basis)

    def by_hypothesis(self, by_size: Array, xp: ModuleType = np) -> Array:
        """One block's log likelihoods, shape (n, n_hypotheses), from those by size."""
        top = xp.max(by_size, axis=1, keepdims=True)
        relative = xp.exp(xp.maximum(by_size - top, np.float64(FLOOR)))
        return top + xp.log(xp.matmul(relative, self.hypotheses.T))

    def support(self, r: Array, xp: ModuleType = np) -> Array:
        """All blocks' log likelihood, shape (n, n_hypotheses)."""
        return sum(self.by_hypothesis(block.by_size(r, xp), xp) for block in self.blocks)

    def size_shares(self, by_size: np.ndarray, support: np.ndarray) -> np.ndarray:
        """The posterior of one block's size, shape (n, n_sizes), at each point."""
        relative = by_size - by_size.max(axis=1, keepdims=True)
        odds = softmax(support, axis=1) * np.exp(-self.by_hypothesis(relative))
        shares = np.exp(relative) * (odds @ self.hypotheses)
        return shares / shares.sum(axis=1, keepdims=True)


class DiscrepantErrors(Errors):
    """`covariance` plus `shape` times a squared size, which is unknown and is integrated out.

    `blocks` lists the measurements that share a size. Neither matrix may link two blocks.
    """

    def __init__(
        self, covariance: np.ndarray, shape: np.ndarray, blocks: list[np.ndarray], sizes: np.ndarray
    ) -> None:
        self.covariance, self.shape, self.sizes = covariance, shape, np.r_[0, sizes]
        self.blocks = []
        for index in blocks:
            own = np.ix_(index, index)
            spectrum, basis = eigh(shape[own], covariance[own])
            precisions = 1 / (1 + np.outer(spectrum.clip(min=0), self.sizes**2))
            self.blocks.append(Block(index, basis, precisions))

        # The outputs have one size, or sizes scattered about one, or most of them have none.
        one, none = np.eye(len(self.sizes))[1:], np.eye(len(self.sizes))[0]
        apart = np.subtract.outer(np.log(sizes), np.log(sizes)) / SCATTER
        scattered = softmax(-(apart**2) / 2, axis=1) @ one
        some = [share * one + (1 - share) * none for share in AFFECTED_SHARES]
        self.hypotheses = np.vstack([one, scattered, *some] if len(blocks) > 1 else [one])

    def residuals(self, r: Array, xp: ModuleType = np) -> Array:
        return as_residual(log_mean_exp(self.support(r, xp), xp), xp)

    def block_sizes(self, r: np.ndarray) -> np.ndarray:
        """The root mean square of each measurement's size, shape (m,), over posterior draws."""
        support, found = self.support(r), np.empty(len(self.covariance))
        for block in self.blocks:
            shares = self.size_shares(block.by_size(r), support).mean(axis=0)
            found[block.index] = np.sqrt(shares @ self.sizes**2)
        return found

    def at_sizes(self, sizes: np.ndarray) -> Errors:
        """The normal errors that go with known `sizes`, shape (m,)."""
        return Errors(self.covariance + np.outer(sizes, sizes) * self.shape)


def log_mean_exp(values: Array, xp: ModuleType = np) -> Array:
    """Over the second axis, in any array namespace."""
    top = xp.max(values, axis=1, keepdims=True)
    return top[:, 0] + xp.log(xp.mean(xp.exp(xp.maximum(values - top, np.float64(FLOOR))), axis=1))


def as_residual(log_likelihood: Array, xp: ModuleType = np) -> Array:
    """Log likelihoods (n,), which are not above 0, as the one residual that the samplers need."""
    return xp.sqrt(xp.maximum(-2 * log_likelihood, np.float64(1e-300)))[:, None]
