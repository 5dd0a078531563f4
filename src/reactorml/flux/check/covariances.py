"""How assemblies' departures vary together, in the training cycles most like a given state."""

from functools import cached_property

import numpy as np

from reactorml.flux.check.kriging import TINY, Kriging, bands, cosines
from reactorml.stored import Fitted

SHRINKAGES = (0.1, 0.3, 0.6, 1.0)
CYCLES_FOR_SHRINKAGE = 25
NEAREST_CYCLES = 80
REACH = 0.8
"""Mean squared distance of states, in variances, at which a cycle's weight falls by e."""

FAR_WEIGHT = 0.15
SHAPE_SHARE = 0.5
"""The weight of how the shapes themselves vary together: errors of the model tend to follow it."""

MAX_POWER = 4.0


class Covariances(Fitted):
    """The training cycles, less what their wires share.

    Attributes
    ----------
    states : ndarray, shape (n_cycles, n_columns)
    present : ndarray of bool, shape (n_cycles, n_assemblies)
    waves : ndarray, shape (2, n_cycles, n_assemblies, n), of the departures and of the shapes.
    weight, core : see `Kriging`.
    shrinkage : for each band, how far correlations are shrunk to zero.
    """

    states: np.ndarray
    present: np.ndarray
    waves: np.ndarray
    weight: np.ndarray
    core: np.ndarray
    shrinkage: list[float]

    def at(self, state: np.ndarray, without: int | None = None) -> Kriging:
        """The covariances near a state, optionally `without` one training cycle."""
        apart = (self.states - state) ** 2 / (self.states.var(axis=0) + TINY)
        distance = apart.sum(axis=1) / max(len(state), 1)
        near = np.argsort(distance, kind="stable")
        near = near[near != without][:NEAREST_CYCLES]
        weights = FAR_WEIGHT + np.exp(-distance[near] / REACH)
        weights /= weights.mean()
        pairs = (self.present[near].T * weights) @ self.present[near]
        between = []
        for products, amount in zip(self._products, self.shrinkage, strict=True):
            total = np.tensordot(weights, products[near], 1)
            # One made-up typical cycle keeps a rarely measured assembly from seeming exact.
            pooled = np.trace(total) / np.trace(pairs) + TINY
            values, vectors = np.linalg.eigh((total + pooled * np.eye(len(total))) / (pairs + 1))
            between.append(_shrunk((vectors * np.maximum(values, 0)) @ vectors.T, amount))
        return Kriging(self.weight, self.core, np.array(between))

    @cached_property
    def _products(self) -> list[np.ndarray]:
        """Each band's mean products of waves, shape (n_cycles, n_assemblies, n_assemblies)."""
        parts = (self.waves[..., band] for band in bands(len(self.weight)))
        return [(part @ part.swapaxes(2, 3) / part.shape[3]).sum(axis=0) for part in parts]


def fit_covariances(
    cycle: np.ndarray,
    assembly: np.ndarray,
    states: np.ndarray,
    departures: np.ndarray,
    logarithms: np.ndarray,
    weight: np.ndarray,
) -> Covariances:
    """Fit to the profiles' departures and their shapes' logarithms, both (n_profiles, n).

    Cycles and assemblies are numbered from 0; `states` has a row a cycle.
    """
    waves = np.full((2, len(states), assembly.max() + 1, len(weight)), np.nan)
    waves[:, cycle, assembly] = np.stack([departures, logarithms]) * weight @ cosines(len(weight))
    present = np.isfinite(waves[0, :, :, 0])
    waves[1] -= np.nanmean(waves[1], axis=0)
    shared = np.nanmedian(waves, axis=2, keepdims=True) * (present.sum(axis=1) >= 3)[:, None, None]
    waves -= shared
    core = []
    for band in bands(len(weight)):
        errors, shapes = (_evened(part[..., band]) for part in waves)
        power, other = (np.nanmean(part**2, axis=(0, 2)) + TINY for part in (errors, shapes))
        factor = SHAPE_SHARE * np.minimum(np.median(power / other), MAX_POWER * power / other)
        waves[..., band] = errors, shapes * np.sqrt(factor)[:, None]
        chance = np.median(power) * np.mean(1 / present.sum(axis=1))
        core.append(max(np.mean(shared[0, ..., band] ** 2) - chance, TINY))
    fitted = Covariances(
        states=states,
        present=present,
        waves=np.nan_to_num(waves / np.sqrt(1 + SHAPE_SHARE)).astype(np.float32),
        weight=weight,
        core=np.array(core),
        shrinkage=[0.0] * len(core),
    )
    losses = np.zeros((len(core), len(SHRINKAGES)))
    for held in np.unique(np.linspace(0, len(states) - 1, CYCLES_FOR_SHRINKAGE).astype(int)):
        between, own = fitted.at(states[held], held).between, present[held]
        for loss, matrix, band in zip(losses, between, bands(len(weight)), strict=True):
            rest = fitted.waves[0, held, own][:, band]
            loss += [_loss(_shrunk(matrix[own][:, own], amount), rest) for amount in SHRINKAGES]
    fitted.shrinkage = [SHRINKAGES[best] for best in losses.argmin(axis=1)]
    return fitted


def _evened(waves: np.ndarray) -> np.ndarray:
    """Waves (n_cycles, n_assemblies, k) with odd cycles and odd wires scaled down."""
    power = np.mean(waves**2, axis=2) + TINY
    by_cycle = np.nanmedian(power, axis=1, keepdims=True)
    relative = power / by_cycle
    excess = np.maximum(relative / (MAX_POWER * np.nanmedian(relative, axis=0)), 1)
    return waves * np.sqrt(np.median(by_cycle) / by_cycle / excess)[..., None]


def _shrunk(matrix: np.ndarray, amount: float) -> np.ndarray:
    return (1 - amount) * matrix + amount * np.diag(np.diag(matrix))


def _loss(matrix: np.ndarray, waves: np.ndarray) -> float:
    """The error of predicting each wire of a cycle from its others."""
    precision = np.linalg.inv(matrix)
    return np.linalg.norm(precision @ waves / np.diag(precision)[:, None], axis=1).sum()
