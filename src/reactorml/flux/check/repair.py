"""A wire's expected and repaired shapes, with their bands."""

from dataclasses import dataclass

import numpy as np

from reactorml.flux.bands.mixture import NORMAL_QUANTILE, Mixture
from reactorml.flux.check.diagnosis import DISPLACED, UNKNOWN, Diagnosis, at_heights
from reactorml.flux.check.spread import Expectation
from reactorml.flux.check.wire import Wire
from reactorml.flux.scans.grid import height_mean, onto_grid

UNRESOLVED_WAVES = 30


@dataclass(frozen=True)
class TrueShape:
    """A mixture of normals for a wire's noise-free shape.

    Attributes
    ----------
    probability, means, modes : shapes (n_clusters,), (n_clusters, m) and (n_clusters, m, n_modes)
    """

    z: np.ndarray
    probability: np.ndarray
    means: np.ndarray
    modes: np.ndarray

    def draws(
        self, count: int, seed: int, own: np.random.Generator | None = None, shared: float = 0.0
    ) -> np.ndarray:
        """Plausible shapes, (count, m).

        With a generator of its `own`, only the `shared` part of the variance follows the seed, and
        so moves with other wires' draws.
        """
        random = np.random.default_rng(seed)
        cluster = random.choice(len(self.probability), count, p=self.probability)
        normal = random.standard_normal((count, self.modes.shape[2]))
        if own:
            cluster = own.permutation(cluster)
            normal = np.sqrt(shared) * np.random.default_rng(seed).standard_normal(
                normal.shape[::-1]
            ).T + np.sqrt(1 - shared) * own.standard_normal(normal.shape)
        shapes = (self.means[:, None] + normal @ self.modes.transpose(0, 2, 1))[
            cluster, np.arange(count)
        ]
        return shapes / height_mean(self.z, shapes)[:, None]


def repair(
    wire: Wire, expectation: Expectation, diagnosis: Diagnosis | None, band: float
) -> tuple[dict[str, np.ndarray], TrueShape]:
    """The wire's columns of `Check.points`, and its true shape. No diagnosis means no scan."""
    z = wire.z
    clusters = [diagnosis.fit.cluster] if diagnosis else list(range(len(expectation.shapes)))
    probability = wire.probability[clusters] / wire.probability[clusters].sum()
    parts = [at_heights(wire.grid, expectation, cluster, z) for cluster in clusters]
    shapes, modes, noise = (np.array(part) for part in zip(*parts, strict=True))
    shapes /= height_mean(z, shapes)[:, None]
    new = Mixture(
        probability,
        shapes[:, None],
        band**2 * np.sum(modes**2, 2)[:, None],
        band**2 * noise[:, None],
    )
    expected, (lower, upper) = new.mean[0], (limit[0] for limit in new.interval())
    columns = {"z": z, "measured": wire.values, "expected": expected}
    columns |= {"lower": lower, "upper": upper}
    # The modes were learnt from noisy wires, so shorter waves below the noise may be real too.
    # Each is as uncertain as one wire's measurement of it.
    waves = np.cos(np.pi * np.outer(np.linspace(0, 1, len(z)), np.arange(1, UNRESOLVED_WAVES + 1)))
    unresolved = waves * np.sqrt(2 * noise / len(z))[..., None]

    if diagnosis is None or UNKNOWN in diagnosis.faults:
        if diagnosis:
            good = wire.plausible
            columns["measured"] = wire.values * expected[good].sum() / wire.values[good].sum()
        columns |= {"repaired": expected, "repaired_lower": lower, "repaired_upper": upper}
        return columns, TrueShape(z, probability, shapes, np.dstack([band * modes, unresolved]))

    fit = diagnosis.fit
    shape, smooth_modes, _ = parts[0]
    smooth = np.maximum(shape + smooth_modes @ fit.coefficients, 0)
    doubt = smooth_modes @ np.linalg.cholesky(fit.covariance)
    moved = np.zeros(len(z))
    if DISPLACED in diagnosis.faults:
        moved = np.gradient(smooth, z) * fit.shift_test()[1]
    order = np.argsort(fit.z)
    sound = np.where(fit.used, fit.values, np.nan)[order]
    kept = sound
    if not np.allclose(fit.z[order], z, rtol=0, atol=1e-4 * np.ptp(z)):
        rest = sound - (fit.shape + fit.modes @ fit.coefficients)[order]
        kept = smooth + onto_grid(fit.z[None, order], rest[None], z)[0]
    filled = np.isnan(kept)
    repaired = np.where(filled, smooth, kept)
    variance = np.interp(z, fit.z[order], fit.noise[order]) + moved**2
    half = NORMAL_QUANTILE * band * np.sqrt(variance + filled * np.sum(doubt**2, axis=1))
    mean = height_mean(z, repaired)
    columns |= {"measured": wire.values / fit.scale / mean, "repaired": repaired / mean}
    columns |= {
        "repaired_lower": (repaired - half) / mean,
        "repaired_upper": (repaired + half) / mean,
    }
    all_modes = np.column_stack([band * doubt, moved, unresolved[0]])
    return columns, TrueShape(z, probability, smooth[None], all_modes[None])
