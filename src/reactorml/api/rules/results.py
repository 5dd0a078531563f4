"""What mining and matching give: findings in plain words, tables and a report."""

from functools import cached_property
from typing import Any

import pandas as pd

from reactorml.api.results import METRICS, Result
from reactorml.reports.rules.matching import matching_findings, matching_report
from reactorml.reports.rules.mining import mining_findings, mining_report
from reactorml.rules.matches import Matches
from reactorml.rules.mining.rule import rule_table
from reactorml.rules.study import Study


class MinedRules(Result):
    """The result of a mining.

    Attributes
    ----------
    model : the rule set, which `match_rules` and `watch_rules` take.
    rules, occurrences, events : as the CSV files of those names. `summary` is the findings' rows.
    metrics : as metrics.json.
    """

    def __init__(self, study: Study, origin: str) -> None:
        self._study, self._origin = study, origin
        self.model, self.metrics = study.model, study.metrics()
        self.rules = rule_table(study.model.rules).assign(rule=range(1, len(study.model.rules) + 1))
        self.summary = self.rules[self.rules["significant"].astype(bool)]
        self.findings = list(mining_findings(study))
        self.occurrences = study.mined.occurrences()
        self.events = study.held_out.by_event() if study.held_out else study.mined.by_event()[:0]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "rules.csv": self.rules,
            "occurrences.csv": self.occurrences,
            "events.csv": self.events,
        }

    def _documents(self) -> dict[str, Any]:
        return {METRICS: {**self.metrics, "origin": self._origin}}

    def _page(self) -> str:
        return mining_report(self._study, self._origin)


class MatchedRules(Result):
    """A rule set on a new log. `pending` is the significant rules' firings that are still open."""

    def __init__(self, matches: Matches, origin: str, method: str) -> None:
        self._matches, self._origin, self._method = matches, origin, method
        self.rules, self.metrics = matches.by_rule(), matches.scores()
        self.summary = self.rules[self.rules["significant"].astype(bool)]
        self.findings = matching_findings(matches, method)
        self.occurrences, self.events = matches.occurrences(), matches.by_event()

    @cached_property
    def pending(self) -> pd.DataFrame:
        """Their rows of `occurrences`."""
        fired = self.occurrences
        return fired[fired["significant"].astype(bool) & (fired["outcome"] == "pending")]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "rules.csv": self.rules,
            "occurrences.csv": self.occurrences,
            "events.csv": self.events,
        }

    def _documents(self) -> dict[str, Any]:
        return {METRICS: {**self.metrics, "origin": self._origin}}

    def _page(self) -> str:
        return matching_report(self._matches, self._origin, self._method)
