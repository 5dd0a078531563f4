"""What counts as an action, and what as an event."""

from collections import Counter

from pydantic import Field, field_validator

from reactorml.rules.events.states import StateSettings
from reactorml.rules.log.durations import Duration
from reactorml.settings import Settings

USUAL_GAP = 100.0
SAMPLES_PER_GAP = 10


class ActionSettings(Settings):
    """What both the filter of controls and the miner need to know."""

    max_gap: Duration | None = Field(
        None,
        gt=0,
        description="The longest pause within a run of actions. By default 100 s, or ten samples "
        "if that is longer.",
    )
    min_support: int = Field(3, ge=1, description="Fewest times that the event must follow.")

    def gap(self, pace: float) -> float:
        """`max_gap` [s] for a log that is written every `pace` seconds."""
        return self.max_gap or max(USUAL_GAP, round(SAMPLES_PER_GAP * pace, 6))


class EventSettings(ActionSettings):
    """What counts as an action, and what as an event."""

    states: list[StateSettings] = Field(
        [], description="By default, each analog signal's fastest 1% of rises and of falls."
    )
    alarms: list[str] = Field([], description="Switches that may be events, never actions.")
    max_switching: float = Field(
        0.25,
        gt=0,
        le=1,
        description="A control that changes in a larger share of the samples is dropped as "
        "chatter. 1 keeps all.",
    )

    @field_validator("states")
    @classmethod
    def _distinct_names(cls, states: list[StateSettings]) -> list[StateSettings]:
        for name, count in Counter(state.label for state in states).items():
            if count > 1:
                raise ValueError(f"{count} states are called '{name}'. Give each its own name")
        return states
