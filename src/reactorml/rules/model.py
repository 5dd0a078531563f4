"""A rule set as it is stored and served. Nothing that it imports needs Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
from pydantic import field_validator

from reactorml.errors import InputError
from reactorml.names import listed, match_name
from reactorml.rules.events.control_filter import Change, refuse_other_positions
from reactorml.rules.events.extraction import EventDefinitions
from reactorml.rules.log.building import LogSettings, build_log
from reactorml.rules.log.series import Log
from reactorml.rules.matches import Matches
from reactorml.rules.mining.occurrences import firings
from reactorml.rules.mining.rule import MiningSettings, Rule
from reactorml.settings import Settings
from reactorml.stored import Fitted

TABLE = "the table"
"""What messages call a log that is given as a DataFrame."""


def part_of[Part: Settings](settings: Settings, part: type[Part]) -> Part:
    """The settings of one of the classes that `settings` derives from."""
    return part(**{key: getattr(settings, key) for key in part.model_fields})


class RuleSet(Fitted):
    """Rules, with the cut-offs and settings that give their names a meaning."""

    events: EventDefinitions
    log_settings: LogSettings
    mining: MiningSettings
    rules: list[Rule]

    @field_validator("log_settings", mode="before")
    @classmethod
    def _as_it_was_read(cls, stored: Any) -> Any:
        """A stored set that names no way to read journals and set-points was mined without."""
        return {"journals": False, "setpoints": []} | stored if isinstance(stored, dict) else stored

    @property
    def controls(self) -> list[str]:
        """The controls that some rule names."""
        return sorted({change.switch for change in self._changes()})

    @property
    def inputs(self) -> list[str]:
        """The signals that a log must have."""
        alarms = dict.fromkeys(alarm.switch for alarm in self.events.alarms)
        return list(dict.fromkeys([*self.events.signals, *alarms, *self.controls]))

    def read(self, reader: Callable[[LogSettings], Log], settings: LogSettings) -> Log:
        """A new log. A control that shows one word throughout is not guessed, and must be named."""
        log = reader(settings)
        if settings.controls is None and not log.journal and (missing := self._unseen(log)):
            guessed = [name for name in self.events.controls if match_name(name, log.switches)]
            with suppress(InputError):  # it is really absent, which `match` reports
                log = reader(settings.model_copy(update={"controls": [*guessed, *missing]}))
        return log

    def match(self, log: Log) -> Matches:
        """Find each rule's occurrences in a log."""
        if missing := self._missing(log):
            raise InputError(
                f"The log has no control {listed(missing)}, which the rules need. "
                "Export it too, under the same name."
            )
        refuse_other_positions([*self._changes(), *self.events.alarms], log)
        log = self.events.in_own_units(log)
        timeline = self.events.timeline(log)
        fired = firings(timeline, self.rules, self.mining)
        return Matches(self.events, self.rules, log, timeline, fired)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The firings in a log table laid out like the one mined, as in occurrences.csv."""
        reader = partial(build_log, {TABLE: frame}, analogs=self.events.signals)
        return self.match(self.read(reader, self.log_settings)).occurrences()

    def _changes(self) -> list[Change]:
        named = {action for rule in self.rules for step in rule.antecedent for action in step}
        return [change for action in sorted(named) for change in self.events.changes(action)]

    def _missing(self, log: Log) -> list[str]:
        if log.change_only or log.journal:  # no row is written for a control that stood still
            return []
        return self._unseen(log)

    def _unseen(self, log: Log) -> list[str]:
        return sorted({change.switch for change in self._changes() if not change.name_in(log)})
