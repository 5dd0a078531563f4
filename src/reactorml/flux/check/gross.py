"""Single points that are grossly wrong, such as a mistyped digit, whatever the trace's shape."""

import numpy as np

from reactorml.flux.check.wire import MAD_TO_STD, OFFSET, Wire

LIMIT = 6.0
LEAST = 0.08
"""The smallest error to call gross, as a share of the expected value."""
END_FACTOR = 3.0


def gross_points(wire: Wire, shape: np.ndarray) -> np.ndarray:
    """The points, shape (m,), that stand out from both neighbours, given an expected shape (m,).

    Relative to the expectation, a real bend, as at a rod's tip, leaves each point between its
    neighbours. So a point counts by how far it lies outside them, if the trace has a kink there.
    """
    seen = np.flatnonzero(np.isfinite(wire.values))
    shape = shape[seen] + OFFSET
    values = wire.values[seen] * (shape - OFFSET)[wire.plausible[seen]].sum()
    values = values / wire.values[wire.plausible].sum() + OFFSET
    scale = np.sqrt(shape)
    kinks = np.pad(np.abs(np.diff(values, 2)) / 2, 1, constant_values=np.inf)
    apart = np.minimum(kinks, _outside(values / shape) * shape)
    usual = MAD_TO_STD * np.median(np.abs(np.diff(values - shape, 2)) / scale[1:-1]) / np.sqrt(6)
    allowed = np.maximum(LIMIT * usual * scale, LEAST * shape)
    allowed[[0, -1]] = END_FACTOR * np.maximum(allowed[[0, -1]], LEAST)
    excess = np.pad(apart / allowed, 1)
    # The neighbour of a gross point may lie outside its own two as well, but by less.
    worst = (excess[1:-1] > 1) & (excess[1:-1] >= np.maximum(excess[:-2], excess[2:]))
    worst[[0, -1]] &= excess[[2, -3]] <= 1
    return np.isin(np.arange(len(wire.z)), seen[worst])


def _outside(values: np.ndarray) -> np.ndarray:
    """How far each value lies outside its neighbours. An end's are the next two, carried on."""
    before = np.append(2 * values[1] - values[2], values[:-1])
    after = np.append(values[1:], 2 * values[-2] - values[-3])
    low, high = np.minimum(before, after), np.maximum(before, after)
    return np.maximum(np.maximum(values - high, low - values), 0)
