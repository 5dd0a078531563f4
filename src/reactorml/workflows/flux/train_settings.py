"""The settings of `flux train`, which `init` reads too and so must not import MLflow."""

from pydantic import Field

from reactorml.flux.study import StudySettings
from reactorml.runner.scheduler import SchedulerSettings
from reactorml.workflows.flux.inputs import FluxInputSettings
from reactorml.workflows.shared.training import StorageSettings, TrainingSettings


class TrainSettings(
    StudySettings, FluxInputSettings, StorageSettings, SchedulerSettings, TrainingSettings
):
    """All settings of `flux train`."""

    name: str = Field("flux", description="The model's name in the registry.")
