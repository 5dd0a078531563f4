"""The settings of `surrogate train`, which `init` reads too and so must not import MLflow."""

from pydantic import Field

from reactorml.surrogate.study import StudySettings
from reactorml.workflows.scheduler import SchedulerSettings
from reactorml.workflows.training import StorageSettings, TrainingSettings


class TrainSettings(StudySettings, StorageSettings, SchedulerSettings, TrainingSettings):
    """All settings of `surrogate train`."""

    name: str = Field("surrogate", description="The model's name in the registry.")
