"""Mine a log: once without its latest part, to be scored there, and then as a whole."""

import logging
from dataclasses import dataclass

from pydantic import Field

from reactorml.errors import InputError
from reactorml.rules.events.extraction import fit_events
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.events.timeline import Timeline
from reactorml.rules.log.building import LogSettings
from reactorml.rules.log.series import Log
from reactorml.rules.matches import Matches
from reactorml.rules.mining.ranking import mine
from reactorml.rules.mining.rule import MiningSettings
from reactorml.rules.model import RuleSet, part_of

logger = logging.getLogger(__name__)

UNSCORED = "The rules have no held-out score: the log cannot be mined without its last part."


class RuleSettings(MiningSettings, EventSettings, LogSettings):
    """How a log is read, reduced to events and mined."""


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


def mine_log(log: Log, settings: RuleSettings, seed: int, jobs: int | None) -> RuleSet:
    """Fit the states' cut-offs to a log, and find its rules."""
    return _mine(log, settings, seed, jobs)[0]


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
        scored = trial.match(held_out)
        if not settings.refit:
            return Study(trial, trial.match(training, timeline), scored)
    del training
    model, timeline = _mine(log, settings, seed, jobs)
    if not scored:
        logger.warning(UNSCORED)
    return Study(model, model.match(log, timeline), scored)


def hold_out(log: Log, share: float) -> tuple[Log, Log]:
    """The earlier part of a log, and its last `share` of batches, or of a single one's time."""
    count = len(log.batches)
    if count == 1:
        start, end = log.bounds[0]
        return log.split(start + round((1 - share) * (end - start) / log.step) * log.step)
    kept = count - min(max(round(share * count), 1), count - 1)
    return log.select(range(kept)), log.select(range(kept, count))


def _mine(
    log: Log, settings: RuleSettings, seed: int, jobs: int | None
) -> tuple[RuleSet, Timeline]:
    events = fit_events(log, settings)
    timeline = events.timeline(log)
    model = RuleSet(
        events=events,
        log_settings=part_of(settings, LogSettings),
        mining=part_of(settings, MiningSettings),
        rules=mine(timeline, settings, seed, jobs),
    )
    return model, timeline
