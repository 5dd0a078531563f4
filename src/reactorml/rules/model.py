"""A rule set as it is stored and served. Nothing that it imports needs Numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import pandas as pd

from reactorml.errors import InputError
from reactorml.names import listed, match_name
from reactorml.rules.events.extraction import EventDefinitions
from reactorml.rules.events.timeline import Timeline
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

    @property
    def controls(self) -> list[str]:
        """The controls that some rule names."""
        named = {action for rule in self.rules for step in rule.antecedent for action in step}
        return sorted(
            {
                change.switch
                for action in self.events.actions
                if " + ".join(change.name for change in action) in named
                for change in action
            }
        )

    @property
    def inputs(self) -> list[str]:
        """The signals that a log must have."""
        alarms = dict.fromkeys(alarm.switch for alarm in self.events.alarms)
        return [*self.events.signals, *alarms, *self.controls]

    def read(self, reader: Callable[[LogSettings], Log], settings: LogSettings) -> Log:
        """A new log. A control that shows one word throughout is not guessed, and must be named."""
        log = reader(settings)
        if settings.controls is None and (missing := self._missing(log)):
            guessed = [name for name in self.events.controls if match_name(name, log.switches)]
            with suppress(InputError):  # it is really absent, which `match` reports
                log = reader(settings.model_copy(update={"controls": [*guessed, *missing]}))
        return log

    def match(self, log: Log, timeline: Timeline | None = None) -> Matches:
        """Find each rule's occurrences in a log, whose `timeline` may be at hand already."""
        if missing := self._missing(log):
            raise InputError(
                f"The log has no control {listed(missing)}, which the rules need. "
                "Export it too, under the same name."
            )
        timeline = timeline or self.events.timeline(log)
        fired = firings(timeline, self.rules, self.mining)
        return Matches(self.events, self.rules, log, timeline, fired)

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The firings in a log table laid out like the one mined, as in occurrences.csv."""
        reader = partial(build_log, {TABLE: frame}, analogs=self.events.signals)
        return self.match(self.read(reader, self.log_settings)).occurrences()

    def _missing(self, log: Log) -> list[str]:
        if log.change_only:  # such an export has no row for a control that stood still
            return []
        return [name for name in self.controls if not match_name(name, log.switches)]
