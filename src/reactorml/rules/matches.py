"""Where the rules of a set fire in a log, and whether their events follow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.rules.events.extraction import EventDefinitions
from reactorml.rules.events.timeline import Timeline, written
from reactorml.rules.log.batches import DAY
from reactorml.rules.log.series import Log
from reactorml.rules.mining.rule import Rule
from reactorml.rules.mining.scoring import COUNTS, event_counts, event_scores

OCCURRENCE_COLUMNS = [
    *("rule", "antecedent", "event", "significant"),
    *("batch", "start", "time", "outcome", "lag", "due"),
]


@dataclass(frozen=True)
class Matches:
    """Rules applied to a log. `fired` has a frame a rule, as `occurrences.firings` gives them."""

    events: EventDefinitions
    rules: list[Rule]
    log: Log
    timeline: Timeline
    fired: list[pd.DataFrame]

    def occurrences(self) -> pd.DataFrame:
        """A row a firing, with the log's own batch names and times. Rules count from 1."""
        if not self.rules:
            return pd.DataFrame(columns=OCCURRENCE_COLUMNS)
        numbers = np.repeat(np.arange(len(self.rules)), [len(each) for each in self.fired])
        table = pd.concat(self.fired, ignore_index=True)
        pending = (table["outcome"] == "pending").to_numpy()
        windows = np.array([rule.window for rule in self.rules])[numbers]
        due = np.full(len(table), None, object)
        due[pending] = self.due(table["time"].to_numpy(float)[pending], windows[pending])
        table["due"] = due
        for column in ("start", "time"):
            times, places = np.unique(table[column].to_numpy(float), return_inverse=True)
            table[column] = np.array(self.log.stamp(times), object)[places]
        table["batch"] = np.array(self.log.batches, object)[table["batch"].to_numpy(int)]
        table["lag"] = table["lag"].astype(float).round(6)
        about = self._about().iloc[numbers].reset_index(drop=True)
        return pd.concat([about, table], axis=1)[OCCURRENCE_COLUMNS]

    def due(self, times: np.ndarray, windows: np.ndarray | float) -> list[str]:
        """The ends of the windows that open at `times`, as the log writes times."""
        return self.log.clock.written(self.log.own_times(times) + windows) if len(times) else []

    def pending(self) -> list[tuple[int, float]]:
        """The index and time of each significant rule's warning that is still open, oldest first.

        Of the rules that warn of one event at one moment, the first stands for all.
        """
        found: dict[tuple[float, str], int] = {}
        for index, (rule, fired) in enumerate(zip(self.rules, self.fired, strict=True)):
            for time in fired["time"][fired["outcome"] == "pending"] if rule.significant else ():
                found.setdefault((time, rule.event), index)
        return sorted(((index, time) for (time, _), index in found.items()), key=lambda p: p[::-1])

    def by_event(self) -> pd.DataFrame:
        """A row an event: the significant rules' `COUNTS`, `recall`, `false_per_day` and the
        median `lead_time` [s] from an event's first warning."""
        table = self.counts().drop(columns="batch").groupby("event", sort=False).sum()
        leads = self._lead_times()
        return table.assign(
            recall=table["foretold"] / table["events"],
            false_per_day=(table["warnings"] - table["borne_out"]) / self._days(),
            lead_time=leads.groupby("event")["lag"].median().round(6),
        ).reset_index()

    def by_rule(self) -> pd.DataFrame:
        """A row a rule: how it fared here, beside its confidence where it was mined."""
        hits, misses = (
            np.array([(each["outcome"] == outcome).sum() for each in self.fired], int)
            for outcome in ("hit", "miss")
        )
        return self._about().assign(
            window=[rule.window for rule in self.rules],
            fired=[len(each) for each in self.fired],
            hits=hits,
            misses=misses,
            confidence_mined=[rule.confidence for rule in self.rules],
            confidence=pd.Series(hits) / (hits + misses),
        )

    def counts(self, significant_only: bool = True) -> pd.DataFrame:
        """See `event_counts`."""
        kept = [i for i, rule in enumerate(self.rules) if rule.significant or not significant_only]
        return event_counts(
            self.timeline, [self.rules[i] for i in kept], [self.fired[i] for i in kept]
        )

    def scores(self) -> dict[str, float]:
        """Event-level counts and scores of the significant rules, and the scores of all rules."""
        totals, of_all = (
            {name: int(counts[name].sum()) for name in COUNTS}
            for counts in (self.counts(), self.counts(significant_only=False))
        )
        unfiltered = {f"{name}_all_rules": score for name, score in event_scores(**of_all).items()}
        timely = {
            "false_warnings_per_day": (totals["warnings"] - totals["borne_out"]) / self._days(),
            "lead_time": round(float(self._lead_times()["lag"].median()), 6),
        }
        return {**totals, **event_scores(**totals), **unfiltered, **timely}

    def _days(self) -> float:
        return max(float(np.diff(self.timeline.bounds).sum()), self.timeline.step) / DAY

    def _lead_times(self) -> pd.DataFrame:
        """A row for each `event` foretold, with the `lag` from its first warning."""
        rows: dict[tuple[str, float], float] = {}
        for rule, fired in zip(self.rules, self.fired, strict=True):
            hits = fired[fired["outcome"] == "hit"] if rule.significant else fired[:0]
            for time, lag in zip(hits["time"], hits["lag"], strict=True):
                key = rule.event, round(time + lag, 6)
                rows[key] = max(rows.get(key, 0), lag)
        events = pd.Series([event for event, _ in rows], dtype=object)
        return pd.DataFrame({"event": events, "lag": np.array([*rows.values()], float)})

    def _about(self) -> pd.DataFrame:
        rows = [
            (number, written(rule.itemsets), rule.event, rule.significant)
            for number, rule in enumerate(self.rules, 1)
        ]
        return pd.DataFrame(rows, columns=OCCURRENCE_COLUMNS[:4])
