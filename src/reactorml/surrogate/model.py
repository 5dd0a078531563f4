"""A trained surrogate, and the table that it predicts."""

from types import ModuleType
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from reactorml.frames import numbers_in
from reactorml.networks.forward import Array
from reactorml.stored import Fitted
from reactorml.surrogate.families.blocks import in_blocks
from reactorml.surrogate.families.gp import GaussianProcess
from reactorml.surrogate.families.jumps import Jumps
from reactorml.surrogate.families.linear import Linear
from reactorml.surrogate.families.network import NetworkEnsemble
from reactorml.surrogate.families.trees import Trees
from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.domain import Domain

Member = NetworkEnsemble | GaussianProcess | Linear | Trees

# Roughly how many numbers a row needs at once. Trees make their own blocks.
WIDTH = {"gp": 512, "network": 16, "linear": 16}


class Part(Fitted):
    """One fitted model, between its scalings, and its weight in a blend."""

    weight: float = 1.0
    jumps: Jumps = Field(default_factory=Jumps)
    input_warp: Warp
    output_warp: Warp
    member: Annotated[Member, Field(discriminator="family")]

    def __call__(self, x: Array, xp: ModuleType = np) -> Array:
        """Predictions, shape (n_rows,), in the output's unit and without the weight."""

        def predict(rows: Array) -> Array:
            u = self.input_warp(self.jumps(rows, xp), xp)
            return self.output_warp.inverse(self.member(u, xp), xp)

        return in_blocks(predict, WIDTH.get(self.member.family, 1), x) if xp is np else predict(x)


def blend(parts: list[Part], x: Array, xp: ModuleType = np) -> Array:
    """The weighted sum of the parts' predictions, shape (n_rows,)."""
    return sum(part.weight * part(x, xp) for part in parts)


class Response(Fitted):
    """The model of one output."""

    name: str
    parts: list[Part]
    band: Band

    def mean(self, x: Array, xp: ModuleType = np) -> Array:
        return blend(self.parts, x, xp)


class Surrogate(Fitted):
    """A stand-in for a simulation code."""

    inputs: list[str]
    responses: list[Response]
    domain: Domain

    @property
    def outputs(self) -> list[str]:
        return [response.name for response in self.responses]

    @property
    def defaults(self) -> dict[str, float]:
        """A surrogate needs all its inputs."""
        return {}

    @property
    def spans(self) -> np.ndarray:
        return self.domain.high - self.domain.low

    @property
    def differentiable(self) -> bool:
        parts = (part for response in self.responses for part in response.parts)
        return not any(part.member.family == "trees" or part.jumps.columns for part in parts)

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The standard deviation of the error of `means`."""
        pairs = zip(self.responses, means.T, strict=True)
        return np.column_stack([response.band.std(x, mean) for response, mean in pairs])

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return self.domain.contains(x, means)

    def means(self, x: Array, xp: ModuleType = np) -> Array:
        """Shape (n_rows, n_outputs), for x of shape (n_rows, n_inputs)."""
        return xp.stack([response.mean(x, xp) for response in self.responses], axis=1)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows given, plus `NAME, NAME_std, NAME_lower, NAME_upper` (95%) and `in_domain`."""
        x = numbers_in(frame, self.inputs)
        means = self.means(x)
        columns = {}
        for response, mean in zip(self.responses, means.T, strict=True):
            name, std = response.name, response.band.std(x, mean)
            columns[name], columns[f"{name}_std"] = mean, std
            columns[f"{name}_lower"], columns[f"{name}_upper"] = response.band.bounds(mean, std)
        columns["in_domain"] = self.in_domain(x, means)
        kept = frame.drop(columns=[name for name in columns if name in frame])
        return pd.concat([kept, pd.DataFrame(columns, index=frame.index)], axis=1)
