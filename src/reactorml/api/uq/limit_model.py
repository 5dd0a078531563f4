"""The model of a campaign for a limit, as `propagate` uses it."""

from functools import cached_property
from types import ModuleType

import numpy as np

from reactorml.networks.forward import Array
from reactorml.surrogate.model import Surrogate
from reactorml.uq.campaign.emulator import Emulator


class LimitModel(Surrogate):
    """A surrogate of runs that were chosen for a limit, which answers as their campaign did.

    Cross-validation takes the runs for a sample of the cases, and so spreads the errors of a few
    far ones over the limit, where the runs crowd. The campaign's process knows where they lie.
    """

    @cached_property
    def _emulator(self) -> Emulator:
        emulator = Emulator(self.inputs, self.outputs)
        if self.runs is not None:
            emulator.learn(self.runs.x, self.runs.y)
        return emulator

    def means(self, x: Array, xp: ModuleType = np) -> Array:
        return self._emulator.means(x)

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return self._emulator.stds(x, means)
