"""An ensemble of networks as a surrogate."""

from types import ModuleType
from typing import Literal

import numpy as np

from reactorml.networks.forward import Array, Network
from reactorml.stored import Fitted


class NetworkEnsemble(Fitted):
    """The mean of single-output networks, plus a linear term with `slopes`, shape (n_inputs,)."""

    family: Literal["network"] = "network"
    networks: list[Network]
    slopes: np.ndarray | None = None

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        mean = sum(network(u, xp)[:, 0] for network in self.networks) / len(self.networks)
        return mean if self.slopes is None else mean + xp.sum(u * self.slopes, axis=1)
