"""The values that an output cannot pass, such as zero for a rate and one for a share."""

import re
from types import ModuleType

import numpy as np

from reactorml.networks.forward import Array
from reactorml.stored import Fitted

SHARE_NAME = re.compile(r"frac|share|fgr|release|void|porosity|probab|percent|%", re.IGNORECASE)
NEAR_WHOLE = 0.03
MIN_NEAR_WHOLE = 5


class Limits(Fitted):
    """The least and the greatest possible value. None is no limit."""

    low: float | None = None
    high: float | None = None

    def __call__(self, values: Array, xp: ModuleType = np) -> Array:
        if self.low is not None:
            values = xp.maximum(values, np.float64(self.low))
        return values if self.high is None else xp.minimum(values, np.float64(self.high))


def find_limits(y: np.ndarray, label: str = "", stated: Limits | None = None) -> Limits:
    """Unless `stated`, an output keeps the sign that it always had, and a share its whole.

    A multiplication factor can be below 1 in every run and still pass it. So a share must also be
    called one in `label` (its name and unit), run from nothing to the whole, or crowd against it.
    """
    if stated is not None:
        return stated
    if y.min() < 0:
        return Limits(high=0.0 if y.max() <= 0 else None)
    percent = "%" in label or "percent" in label.lower()
    whole = 100.0 if percent or y.max() > 1 else 1.0
    share = y / whole
    near, next_to = (np.sum(share > 1 - k * NEAR_WHOLE) for k in (1, 2))
    crowds = near >= MIN_NEAR_WHOLE and near > 2 * (next_to - near) and np.ptp(share) > 0.3
    spans = whole == 1 and share.min() < NEAR_WHOLE and near > 0
    named = bool(SHARE_NAME.search(label)) and (percent or whole == 1)
    return Limits(low=0.0, high=whole if share.max() <= 1 and (named or crowds or spans) else None)
