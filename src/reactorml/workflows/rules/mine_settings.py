"""The settings of `rules mine`, which `init` reads too and so must not import MLflow."""

from pydantic import Field

from reactorml.rules.study import StudySettings
from reactorml.workflows.shared.training import TrainingSettings


class MineSettings(StudySettings, TrainingSettings):
    """All settings of `rules mine`."""

    name: str = Field("rules", description="The model's name in the registry.")
