"""What the commands that train share: the origin of their data, and the model's name and card."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from reactorml.hashing import input_hashes
from reactorml.settings import RunSettings, Settings
from reactorml.stored import DataFile, ModelCard, Origin, Scorecard

NOT_IN_CARD = {"name", "registers", "seed", "jobs", "storage", "scheduler"}
"""Settings that do not change what is learned; the card has the seed in a field of its own."""


class OriginSettings(Settings):
    """Whether data are measured, simulated or synthetic."""

    origin: Origin | None = Field(
        None,
        description="What the data are. By default what their origin column says, else measured "
        "for scans and simulated for a table of runs.",
    )


class TrainingSettings(OriginSettings, RunSettings):
    """How a training is filed."""

    name: str = Field(description="The model's name in the registry.")
    registers: bool = Field(
        True, alias="register", description="Make the model a version in the registry."
    )


class StorageSettings(Settings):
    """Where trials are kept."""

    storage: str | None = Field(
        None, description="A database URL for the tuning trials. By default, a file."
    )


def data_files(paths: Iterable[Path], option: str | None = None) -> list[DataFile]:
    """What a card keeps of files that were given as arguments, or with `option`."""
    hashed = ((path.name, *input_hashes(path)) for path in paths)
    return [
        DataFile(name=name, sha256=sha256, md5=md5, option=option) for name, sha256, md5 in hashed
    ]


def model_card(
    scorecard: Scorecard, settings: TrainingSettings, files: list[DataFile], origin: Origin
) -> ModelCard:
    """The card of a model trained on `files`."""
    return ModelCard(
        **dict(scorecard),
        origin=origin,
        settings=settings.model_dump(mode="json", exclude=NOT_IN_CARD),
        seed=settings.seed,
        data=files,
    )
