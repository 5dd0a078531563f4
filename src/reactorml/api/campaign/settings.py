"""The settings of `campaign` and `suggest`."""

from typing import Any

from pydantic import Field

from reactorml.runner.settings import CodeSettings
from reactorml.settings import RunSettings
from reactorml.uq.campaign.course import AimSettings, CourseSettings

MAX_BATCH = 500


class CampaignSettings(CourseSettings, CodeSettings, RunSettings):
    """A campaign, and how its code is run if that is a command."""

    training: dict[str, Any] = Field({}, description="Settings of the final model's training.")
    analysis: dict[str, Any] = Field(
        {}, description="Settings of the final propagation or assimilation."
    )


class SuggestSettings(AimSettings):
    """One batch."""

    size: int = Field(10, ge=1, le=MAX_BATCH, description="Number of cases.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the candidates.")
