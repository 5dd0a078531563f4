"""What a trained model is reduced to, so that it can be saved and judged without its class."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

Origin = Literal["measured", "simulated", "synthetic"]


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
    """What a study says of its model. See `ModelCard`."""

    kind: str
    inputs: list[str]
    outputs: list[str]
    units: dict[str, str] = {}
    data_units: list[str]
    metrics: dict[str, float]


class ModelCard(Scorecard):
    """What a model is, what made it and how it scored. Holds no clock time and no run id.

    Attributes
    ----------
    kind : the study, which selects the class that loads the parameters.
    inputs, outputs : column names that `predict` needs, and the quantities that it gives.
    settings, seed : as resolved for the training.
    data : the input files, in the order of reading.
    data_units : ids of the cycles or rows given to the training. A superset is "more data".
    metrics : held-out scores. The registry judges `crps`, `baseline_crps` (a trivial model's)
        and `coverage` (the share of values inside their 95% interval, 0 to 1).
    case_scores : held-out CRPS, case by case. A case keeps its id from training to training.
    case_groups : for cases that are not independent, the group of each (flux: its cycle).
    case_counts : for a rule set, in place of scores, each held-out batch's warnings, those that
        came true, its events, and those foretold.
    """

    origin: Origin
    settings: dict[str, Any]
    seed: int
    data: list[DataFile]
    case_scores: dict[str, float]
    case_groups: dict[str, str] = {}
    case_counts: dict[str, list[int]] = {}
