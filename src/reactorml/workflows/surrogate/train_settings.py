"""The settings of `surrogate train`, which `init` reads too and so must not import MLflow."""

from typing import Any

from pydantic import Field

from reactorml.runner.scheduler import SchedulerSettings
from reactorml.surrogate.runs.table import TableSettings
from reactorml.surrogate.study import StudySettings
from reactorml.workflows.shared.training import StorageSettings, TrainingSettings


class TrainSettings(StudySettings, StorageSettings, SchedulerSettings, TrainingSettings):
    """All settings of `surrogate train`."""

    name: str = Field("surrogate", description="The model's name in the registry.")


def column_lists(outputs: str | None, inputs: str | None) -> dict[str, Any]:
    """The options that were given, split so as to keep the comma in a name such as T(1,2)."""
    given = {key: value for key, value in (("outputs", outputs), ("inputs", inputs)) if value}
    return TableSettings.model_validate(given).model_dump(exclude_unset=True)
