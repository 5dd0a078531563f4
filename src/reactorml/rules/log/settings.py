"""How an export is read."""

import zoneinfo

from pydantic import Field, field_validator

from reactorml.rules.log.durations import Duration
from reactorml.settings import Settings


class LogSettings(Settings):
    """The columns and the clock of a plant log."""

    time: str | None = Field(None, description="The time column. By default, guessed.")
    time_unit: Duration | None = Field(
        None, gt=0, description="What 1 means in a numeric time. By default, its header's, or 1 s."
    )
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is in February.")
    timezone: str | None = Field(None, description="The zone of local times: Europe/Berlin.")
    batch: str | None = Field(
        None, description="The column that names batches, or a file of their start and end times."
    )
    controls: list[str] | None = Field(
        None, description="The switches that operators move. By default, guessed."
    )
    alarms: list[str] = Field([], description="Switches that may be events, and never actions.")
    tag: str | None = Field(None, description="A long log's column of signal names.")
    value: str | None = Field(None, description="A long log's column of values.")
    quality: str | None = Field(None, description="The column that marks bad values.")
    good_quality: list[str] | None = Field(
        None, description="The qualities that are good. By default, OPC's or Wonderware's."
    )
    change_only: bool | None = Field(
        None, description="Whether silence means no change, not missing data. By default, guessed."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
            raise ValueError("name a zone such as Europe/Berlin, America/Chicago or UTC") from None
