"""The settings that settle what a written time leaves open."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from reactorml.settings import Settings


class TimeSettings(Settings):
    """How dates are ordered, and where the clock stood."""

    day_first: bool | None = Field(
        default=None, description="Whether 01/02/2024 is 1 February, if no other date tells."
    )
    year_first: bool = Field(default=False, description="Whether 24/03/15 is 15 March 2024.")
    timezone: str | None = Field(
        default=None, description="The zone of local times, such as Europe/Berlin."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError("name a zone such as Europe/Berlin, America/Chicago or UTC") from error
