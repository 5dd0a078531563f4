"""Mine a log: once without its latest part, to be scored there, and then as a whole."""

import logging
from dataclasses import dataclass

from pydantic import Field

from reactorml.errors import InputError
from reactorml.rules.attribution.ranking import mine
from reactorml.rules.events.extraction import find_signal, fit_events
from reactorml.rules.events.responses import Responses
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.events.timeline import Timeline
from reactorml.rules.log.building import LogSettings
from reactorml.rules.log.series import Log
from reactorml.rules.matches import Matches
from reactorml.rules.mining.occurrences import firing_table, firings
from reactorml.rules.mining.paper import paper_occurrences
from reactorml.rules.mining.rule import MiningSettings
from reactorml.rules.model import RuleSet, part_of

logger = logging.getLogger(__name__)

UNSCORED = "The rules have no held-out score: the log cannot be mined without its last part."


class RuleSettings(MiningSettings, EventSettings, LogSettings):
    """How a log is read, reduced to events and mined."""

    @property
    def signals(self) -> list[str] | None:
        """The analog signals to read; None is all."""
        return [state.signal for state in self.states] or None


class StudySettings(RuleSettings):
    """How a mining is scored."""

    test: float = Field(
        0.2,
        gt=0,
        lt=1,
        description="The share of the batches held out, from the end, or of a single batch's time.",
    )
    refit: bool = Field(True, description="After scoring, mine the whole log.")


@dataclass(frozen=True)
class Study:
    """The rules, where they fire in the data mined, and the trial, if one could be made."""

    model: RuleSet
    mined: Matches
    held_out: Matches | None

    def metrics(self) -> dict[str, float]:
        """The size of the result, and the scores on the held-out part."""
        metrics: dict[str, float] = {
            "rules": len(self.model.rules),
            "significant_rules": sum(rule.significant for rule in self.model.rules),
            "batches": len(self.mined.log.batches),
        }
        if self.held_out:
            metrics |= {"held_out_batches": len(self.held_out.log.batches)} | self.held_out.scores()
        return metrics


def mine_log(log: Log, settings: RuleSettings, seed: int, jobs: int | None) -> Study:
    """Fit the states' cut-offs to a whole log and find its rules, with no trial."""
    model, timeline = _mine(log, settings, seed, jobs)
    return Study(model, _as_mined(model, log, timeline), None)


def run_study(log: Log, settings: StudySettings, seed: int, jobs: int | None) -> Study:
    """The held-out part decides no cut-off, filter or rule of the set that is scored on it."""
    training, held_out = hold_out(log, settings.test)
    try:
        trial, timeline = _mine(training, settings, seed, jobs)
    except InputError:
        # The whole log may hold just enough. If the fault lies elsewhere, it is met again below.
        if not settings.refit:
            raise
        scored = None
    else:
        scored = trial.match(held_out) if trial.events.actions else None
        if not settings.refit:
            return Study(trial, _as_mined(trial, training, timeline), scored)
    del training
    model, timeline = _mine(log, settings, seed, jobs)
    if not scored:
        logger.warning(UNSCORED)
    return Study(model, _as_mined(model, log, timeline), scored)


def hold_out(log: Log, share: float) -> tuple[Log, Log]:
    """The earlier part of a log, and its last `share` of batches, or of a single one's time."""
    count = len(log.batches)
    if count == 1:
        start, end = log.bounds[0]
        return log.split(start + round((1 - share) * (end - start) / log.step) * log.step)
    kept = count - min(max(round(share * count), 1), count - 1)
    return log.select(range(kept)), log.select(range(kept, count))


def _as_mined(model: RuleSet, log: Log, timeline: Timeline) -> Matches:
    """The occurrences that the rules' own counts are made of."""
    if model.mining.method == "paper":
        counted = paper_occurrences(timeline, model.rules, model.mining)
        fired = [firing_table(timeline, *columns) for columns in counted]
    else:
        fired = firings(timeline, model.rules, model.mining)
    return Matches(model.events, model.rules, log, timeline, fired)


def _mine(
    log: Log, settings: RuleSettings, seed: int, jobs: int | None
) -> tuple[RuleSet, Timeline]:
    # Reading lets these be absent, as they may be from a later export of changes.
    present = [*log.switches, *log.setpoints]
    for name in [*(settings.controls or []), *(settings.setpoints or [])]:
        find_signal(name, present, "control")
    events = fit_events(log, settings)
    timeline = events.timeline(log)
    mining = part_of(settings, MiningSettings).model_copy(update={"max_gap": events.alarm_lag})
    reading = part_of(settings, LogSettings).model_copy(update={"setpoints": events.setpoints})
    rules = mine(timeline, mining, seed, jobs, Responses(log, events, timeline))
    return RuleSet(events=events, log_settings=reading, mining=mining, rules=rules), timeline
