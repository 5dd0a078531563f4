"""All that makes a prediction uncertain, put together."""

import numpy as np

from reactorml.surrogate.scaling.limits import Limits
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.gaps import HALF_WIDTH


def spread(
    band: Band, x: np.ndarray, outlook: np.ndarray, gap_std: np.ndarray | None, limits: Limits
) -> np.ndarray:
    """The standard deviation, and the lower and upper 95% bound: shape (3, n_rows).

    Parameters
    ----------
    outlook : (3, n_rows), the prediction, and its least and greatest value around a jump.
    gap_std : (n_rows,), the further error between the levels of a grid.
    """
    mean, least, greatest = outlook
    std = reach = band.std(x, mean)
    if gap_std is not None:
        reach = np.hypot(std, gap_std * HALF_WIDTH * band.deviation / band.half_width)
        std = np.hypot(std, gap_std)
    lower, upper = band.bounds(mean, reach)
    std = np.where(greatest > least, np.sqrt(std**2 + (greatest - least) ** 2 / 4), std)
    return np.stack([std, limits(lower + (least - mean)), limits(upper + (greatest - mean))])
