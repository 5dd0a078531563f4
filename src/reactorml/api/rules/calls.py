"""`rules mine` and `rules match` as Python calls, which track and register nothing."""

from functools import partial
from os import PathLike
from typing import Any

from reactorml.api.models import open_model
from reactorml.api.rules.results import MatchedRules, MinedRules
from reactorml.errors import InputError
from reactorml.files.rules.logs import LogLike, forget_batch_table, given_log
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.model import RuleSet
from reactorml.rules.study import StudySettings, run_study
from reactorml.settings import RunSettings, validated
from reactorml.stored import Origin


def mine_rules(
    log: LogLike,
    *,
    origin: Origin = "measured",
    random_state: int = 0,
    n_jobs: int | None = None,
    **keywords: Any,
) -> MinedRules:
    """Find the rules of a log, a DataFrame or paths, and score them on its held-out end.

    The keywords are the settings of `rules mine`. `n_jobs=-1` takes every core.
    """
    settings = validated(StudySettings, keywords)
    run = validated(
        RunSettings, {"seed": random_state, "jobs": None if n_jobs == -1 else n_jobs or 1}
    )
    study = run_study(given_log(log, settings, settings.signals), settings, run.seed, run.jobs)
    forget_batch_table(study.model)
    return MinedRules(study, origin)


def match_rules(
    model: Any, log: LogLike, *, origin: Origin = "measured", **keywords: Any
) -> MatchedRules:
    """Apply rules to a new log. The keywords say how it is read, if not as the mined one was.

    `model` is a fitted `RuleMiner`, a result of `mine_rules`, a loaded model, a folder or
    `models:/NAME@champion`.
    """
    rules = rule_set(model)
    reader = partial(given_log, log, analogs=rules.events.signals)
    matches = rules.match(rules.read(reader, reading(rules, keywords)))
    return MatchedRules(matches, origin, rules.mining.method)


def rule_set(model: Any) -> RuleSet:
    """The rules in whatever `match_rules` takes as its model."""
    if isinstance(model, str | PathLike):
        return open_model(str(model), RuleSet, "rules")[1]
    found = getattr(model, "model_", None) or getattr(model, "model", model)
    if not isinstance(found, RuleSet):
        raise InputError(
            f"Give a fitted RuleMiner, a rule set or its folder, not {type(model).__name__}."
        )
    return found


def reading(rules: RuleSet, given: dict[str, Any]) -> LogSettings:
    """How a new log is read: as the mined one was, but for what is `given`."""
    return validated(LogSettings, dict(rules.log_settings) | given)
