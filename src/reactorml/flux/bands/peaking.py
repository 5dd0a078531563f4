"""Axial peaking factor, peak position and axial offset, with intervals from draws of a shape.

The highest of many noisy points overstates the peak, and a band's edges say nothing of a ratio
of sums. So each quantity is computed on whole draws of the noise-free shape.
"""

from collections.abc import Iterator

import numpy as np

from reactorml.flux.bands.mixture import TAILS, Mixture
from reactorml.flux.scans.grid import point_widths

QUANTITIES = ("peaking_factor", "peak_position", "axial_offset")
COLUMNS = [f"{name}{end}" for name in QUANTITIES for end in ("", "_lower", "_upper")]
STATES_PER_CHUNK = 16
"""The draws of this many states stay in the processor's cache."""


def peaking(z: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The `QUANTITIES`, shape (3, ...), of shapes (..., m) at three or more ascending heights.

    The peaking factor is the peak over the axial mean. The axial offset is (top - bottom) /
    (top + bottom), from the integrals over the two halves; the top is where z is larger.
    """
    widths = point_widths(z)
    above = np.clip((np.cumsum(widths) - widths.sum() / 2) / widths, 0, 1)
    weights = np.column_stack([widths, widths * (2 * above - 1)]) / widths.sum()
    mean, tilt = np.moveaxis(shapes @ weights.astype(shapes.dtype), -1, 0)

    # A parabola through the highest point and its neighbours finds a peak between the points.
    top = shapes.argmax(axis=-1)
    inner = np.clip(top, 1, len(z) - 2)
    left, middle, right, highest = (
        np.take_along_axis(shapes, index[..., None], axis=-1)[..., 0]
        for index in (inner - 1, inner, inner + 1, top)
    )
    before, after = z[inner] - z[inner - 1], z[inner + 1] - z[inner]
    rise, fall = (middle - left) / before, (right - middle) / after
    slope = (rise * after + fall * before) / (before + after)
    bend = 2 * (rise - fall) / (before + after)
    step = np.divide(slope, bend, out=np.zeros_like(slope), where=(top == inner) & (bend > 0))
    return np.stack([(highest + slope * step / 2) / mean, z[top] + step, tilt / mean])


def summarise(z: np.ndarray, draws: np.ndarray, mixed: bool = False) -> np.ndarray:
    """The `COLUMNS`, shape (..., 9): medians and 95% intervals over draws (..., count, m).

    Each wiggle of a draw can only raise its maximum. So the peaking factor is the mean draw's, and
    its lower limit falls by as much; unless the draws are `mixed` from several clusters.
    """
    if len(z) < 3 or np.isnan(draws.flat[0]):
        return np.full((*draws.shape[:-2], len(COLUMNS)), np.nan)
    quantiles = np.quantile(peaking(z, draws), [0.5, *TAILS], axis=-1)
    if not mixed:
        quantiles[:2, 0] -= np.maximum(quantiles[0, 0] - peaking(z, draws.mean(axis=-2))[0], 0)
    return np.moveaxis(quantiles, (1, 0), (-2, -1)).reshape(*draws.shape[:-2], len(COLUMNS))


def peaking_of_clusters(
    z: np.ndarray, mixture: Mixture, errors: np.ndarray
) -> Iterator[np.ndarray]:
    """Each cluster's `COLUMNS`, shape (k, 9), given standard normal `errors` (count, m)."""
    errors = errors.astype(np.float32)
    for means, variances in zip(mixture.means, mixture.model_variance, strict=True):
        mean, std = (part[:, None].astype(np.float32) for part in (means, np.sqrt(variances)))
        chunks = (slice(at, at + STATES_PER_CHUNK) for at in range(0, len(mean), STATES_PER_CHUNK))
        yield np.vstack([summarise(z, std[chunk] * errors + mean[chunk]) for chunk in chunks])
