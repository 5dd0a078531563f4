"""How an export is read."""

from pydantic import Field

from reactorml.rules.log.durations import Duration
from reactorml.times.settings import TimeSettings


class LogSettings(TimeSettings):
    """The columns and the clock of a plant log."""

    time: str | None = Field(None, description="The time column. By default, guessed.")
    time_unit: Duration | None = Field(
        None, gt=0, description="What 1 means in a numeric time. By default, its header's, or 1 s."
    )
    batch: str | None = Field(
        None, description="The column that names batches, or a file of their start and end times."
    )
    controls: list[str] | None = Field(
        None, description="The switches and set-points that operators move. By default, guessed."
    )
    setpoints: list[str] | None = Field(
        None, description="The numbers that operators move in steps. By default, guessed."
    )
    journals: bool = Field(True, description="Whether tables of alarms are read as journals.")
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
