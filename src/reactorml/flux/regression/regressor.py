"""What every family's fitted model offers."""

from abc import abstractmethod
from typing import Self

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.stored import Fitted


class Regressor(Fitted):
    """Curves as a function of the assembly's number and the state.

    Attributes
    ----------
    family : the name under which a model folder knows the class.
    """

    family: str

    @property
    @abstractmethod
    def n_clusters(self) -> list[int]:
        """For each assembly."""

    @abstractmethod
    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The prediction at states (k, n_columns) and heights (k, m)."""

    def length_scales(self, names: list[str]) -> dict[str, float]:
        """Each input's length scale in its own unit, for a family that has them."""
        return {}

    def rough_copy(self) -> Self:
        """A version that is quick enough to be asked about every training point."""
        return self
