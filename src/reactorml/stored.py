"""What a trained model is reduced to, so that it can be saved and judged without its class."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator

Origin = Literal["measured", "simulated", "synthetic"]
type Losses = dict[str, tuple[float, float]]
"""By case id, a loss and its weight. Their sums' ratio is the CRPS or, for rules, 1 - F1."""


@dataclass(frozen=True)
class Parameters:
    """A fitted model as JSON values and plain (never object) arrays."""

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]


class Fitted(BaseModel):
    """A fitted model, or a part of one, whose fields are JSON values, arrays and other parts."""

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", defer_build=True)

    def to_parameters(self) -> Parameters:
        """Split the fields into a description and the arrays that it refers to."""
        arrays: dict[str, np.ndarray] = {}

        def describe(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                name = str(len(arrays))
                arrays[name] = value
                return {"$array": name}
            if isinstance(value, dict):
                return {key: describe(item) for key, item in value.items()}
            return [describe(item) for item in value] if isinstance(value, list) else value

        return Parameters(describe(self.model_dump()), arrays)

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> Self:
        """The inverse of `to_parameters`."""

        def restore(value: Any) -> Any:
            if isinstance(value, dict):
                if "$array" in value:
                    return parameters.arrays[value["$array"]]
                return {key: restore(item) for key, item in value.items()}
            return [restore(item) for item in value] if isinstance(value, list) else value

        return cls.model_validate(restore(parameters.description))


class DataFile(BaseModel):
    """A file that a training read.

    Attributes
    ----------
    md5 : the hash under which DVC keeps the file.
    option : the option or setting that named it (`--states`, `batch`), unless it was an argument.
    """

    name: str
    sha256: str
    md5: str | None = None
    option: str | None = None


class Scorecard(BaseModel):
    """What a model is, and how it scored.

    Attributes
    ----------
    kind : the study, which selects the class that loads the parameters.
    inputs, outputs : column names that `predict` needs, and the quantities that it gives.
    units : the unit of each column that has one.
    data_units : the ids of the cases given to the training; see `reactorml.cases`.
    rough_units : the rough id of each of those, if the study has such ids.
    units_are_names : whether those are names in place of hashes, as in format 1.
    metrics : held-out scores. The gate reads `crps`, `baseline_crps` (a trivial model's), `r2`,
        `coverage` (the share inside the 95% intervals) and `width` (those intervals' mean).
    held_out : each case's loss as predicted without it.
    fitted : the saved model's loss on a sample of the cases.
    """

    kind: str
    inputs: list[str]
    outputs: list[str]
    units: dict[str, str] = {}
    data_units: list[str]
    rough_units: list[str] = []
    units_are_names: bool = False
    metrics: dict[str, float]
    held_out: Losses
    fitted: Losses

    @field_validator("metrics", mode="before")
    @classmethod
    def _measured_only(cls, metrics: dict[str, float | None]) -> dict[str, float]:
        return {k: v for k, v in metrics.items() if v is not None and math.isfinite(v)}


class ModelCard(Scorecard):
    """A scorecard with what made the model. Holds no clock time and no run id.

    Attributes
    ----------
    settings, seed : as resolved for the training.
    data : the input files, in the order of reading.
    """

    origin: Origin
    settings: dict[str, Any]
    seed: int
    data: list[DataFile]
