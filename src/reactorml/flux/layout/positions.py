"""The positions of a core, and which of them its symmetry makes partners."""

from functools import cached_property
from typing import Literal

import numpy as np

from reactorml.errors import InputError
from reactorml.names import match_name, suggestion
from reactorml.stored import Fitted

Symmetry = Literal["none", "quadrant", "octant"]

MAX_POSITIONS = 1000
TOLERANCE = 0.15
"""How far, in pitches, a position may lie from the image of its partner."""

_ROTATIONS = [np.linalg.matrix_power([[0, -1], [1, 0]], turns) for turns in range(4)]
MOVES = {
    "none": np.eye(2)[None],
    "mirror": np.array([np.diag([x, y]) for x in (1, -1) for y in (1, -1)]),
    "rotation": np.array(_ROTATIONS),
    "octant": np.array([turn @ np.diag([1, y]) for turn in _ROTATIONS for y in (1, -1)]),
}
"""The maps of the plane that leave a core of each kind unchanged."""
KINDS = {"none": ["none"], "quadrant": ["mirror", "rotation"], "octant": ["octant"]}


class CoreLayout(Fitted):
    """Named positions.

    Attributes
    ----------
    xy : ndarray, shape (n_positions, 2), in pitches from the core's centre.
    moves : a key of `MOVES`.
    """

    names: list[str]
    xy: np.ndarray
    moves: str = "none"

    @classmethod
    def from_coordinates(cls, names: list[str], xy: np.ndarray) -> CoreLayout:
        """From any unit. The centre is (0, 0) if the positions surround it, else their middle."""
        if len(names) < 2:
            raise InputError("The layout needs two positions or more.")
        apart = np.linalg.norm(xy[:, None] - xy, axis=2) + np.diag(np.full(len(xy), np.inf))
        if not apart.min():
            first, second = np.argwhere(apart == 0)[0]
            raise InputError(
                f"The layout gives {names[first]} and {names[second]} one place. Correct x or y."
            )
        low, high = xy.min(axis=0), xy.max(axis=0)
        centre = np.where((low < 0) & (high > 0), 0.0, (low + high) / 2)
        return cls(names=names, xy=(xy - centre) / np.median(apart.min(axis=1)))

    def starting_with(self, assemblies: list[str]) -> CoreLayout:
        """With these positions first, and spelt as given."""
        first = []
        for name in assemblies:
            if (match := match_name(name, self.names)) is None:
                raise InputError(
                    f"The layout lacks the assembly '{name}' of the scans. Add its x and y."
                    + suggestion(name, self.names)
                )
            first.append(self.names.index(match))
        others = [number for number in range(len(self.names)) if number not in first]
        names = assemblies + [self.names[number] for number in others]
        return CoreLayout(names=names, xy=self.xy[first + others], moves=self.moves)

    def with_moves(self, moves: str) -> CoreLayout:
        return CoreLayout(names=self.names, xy=self.xy, moves=moves)

    @cached_property
    def distances(self) -> np.ndarray:
        """Shape (n_moves, n, n): from each image of a position to each position, itself first."""
        images = self.xy @ MOVES[self.moves].transpose(0, 2, 1)
        return np.linalg.norm(images[:, :, None] - self.xy, axis=3)

    @cached_property
    def classes(self) -> np.ndarray:
        """For each position, the number of the first of its partners, itself included."""
        return np.argmax(self.distances.min(axis=0) < TOLERANCE, axis=1)

    def class_means(self, count: int) -> np.ndarray:
        """The matrix that gives each of the first `count` positions the mean of its class."""
        same = self.classes[:count, None] == self.classes[:count]
        return same / same.sum(axis=1)
