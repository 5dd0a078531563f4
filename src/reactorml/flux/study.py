"""A whole flux training: hold out cycles, score, and refit on everything."""

import logging
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt

from reactorml.errors import InputError
from reactorml.flux.evaluation import Evaluation, score, with_baseline
from reactorml.flux.families import DEFAULT_FAMILY, FAMILIES
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.scans.cycles import COUNT_OR_NAMES, named_cycles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import stray_cycles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import Training, train_families
from reactorml.flux.trend.core_fit import cycle_timeline
from reactorml.tuning import TrialRecord

logger = logging.getLogger(__name__)

FOLDS = 5
CYCLES_PER_TEST_CYCLE = 8.6
"""The paper holds out 10 of 86."""


class StudySettings(FluxSettings):
    """How a training is scored."""

    model: Literal[*FAMILIES, "all"] = Field(  # type: ignore[valid-type]
        DEFAULT_FAMILY,
        description="The family of models. all trains each, and keeps the best first.",
    )
    test: Annotated[NonNegativeInt | list[str] | None, COUNT_OR_NAMES] = Field(
        None,
        description="Cycles to hold out: how many of the latest, or their names. "
        "0 cross-validates. By default 10 in 86, and at least one.",
    )
    refit: bool = Field(True, description="Train again on all cycles after scoring.")


@dataclass(frozen=True)
class Study:
    """One family's training to keep, and the held-out scores of its settings.

    Attributes
    ----------
    validation_crps : blind CRPS inside the training cycles, if it was compared with another family.
    runner_up : the family that validated worse.
    """

    family: str
    training: Training
    evaluation: Evaluation
    validation_crps: float | None = None
    runner_up: Study | None = None

    @property
    def ranked(self) -> list[Study]:
        return [self, self.runner_up] if self.runner_up else [self]

    @property
    def trials(self) -> dict[str, list[TrialRecord]]:
        """The trials of each search, whichever family won."""
        tunings = (study.training.tuning for study in self.ranked)
        return next((tuning.trials for tuning in tunings if tuning), {})


def run_study(
    profiles: Profiles,
    settings: StudySettings,
    seed: int,
    jobs: int | None,
    layout: CoreLayout | None = None,
    **search: Any,
) -> Study:
    """Score `settings` on held-out cycles, and train the model to keep.

    `search` is as for `train`. Of two families the one that
    validates better inside the training cycles is returned; the held-out cycles have no say.
    """
    families = list(FAMILIES) if settings.model == "all" else [settings.model]

    def train(
        part: Profiles, like: dict[str, Training] | None = None, to_keep: bool = False
    ) -> dict[str, Training]:
        tuned = {name: like[name].tuning if like else None for name in families}
        return train_families(part, settings, tuned, seed, jobs, layout, to_keep, **search)

    def validate(part: Profiles, trainings: dict[str, Training]) -> pd.DataFrame:
        if settings.method != "paper":
            return pd.DataFrame({name: one.validation for name, one in trainings.items()})
        # The paper's methods hold out no cycles of their own.
        held = np.isin(part.cycle, part.cycles[FOLDS // 2 :: FOLDS])
        inner = train(part.select(~held))
        return pd.DataFrame(
            {n: score(one, part.select(held))[0]["crps"] for n, one in inner.items()}
        )

    if strays := stray_cycles(profiles):
        logger.warning(
            "z reaches far higher or lower in %s than in the other cycles. Check its unit.",
            ", ".join(strays),
        )
    folds = held_out_cycles(profiles.cycles, settings.test)
    cross_validated = len(folds) > 1
    if not cross_validated:
        logger.info("Held out for scoring: %s.", ", ".join(folds[0]))
    refit = settings.refit or cross_validated
    results, validation = [], []
    for fold in folds:
        held = np.isin(profiles.cycle, fold)
        trainings = train(profiles.select(~held), to_keep=not refit)
        current, ahead = trainings, held
        for stage in _stages(profiles, fold):
            if ahead is not held:
                current = train(profiles.select(~ahead), trainings)
            now = np.isin(profiles.cycle, stage)
            scored = profiles.select(now), profiles.cycles
            results.append({name: score(one, *scored) for name, one in current.items()})
            ahead = ahead & ~now
        if len(families) > 1:
            validation.append(validate(profiles.select(~held), trainings))
    if refit:
        trainings = train(profiles, trainings, to_keep=True)

    studies = [
        Study(
            name,
            one,
            _evaluation([fold[name] for fold in results], one, profiles.cycles, cross_validated),
        )
        for name, one in trainings.items()
    ]
    if len(studies) == 1:
        return studies[0]
    crps = pd.concat(validation).mean()
    compared = (replace(study, validation_crps=float(crps[study.family])) for study in studies)
    better, other, *_ = sorted(compared, key=lambda study: crps[study.family])
    return replace(better, runner_up=other)


def _stages(profiles: Profiles, held: list[str]) -> list[list[str]]:
    """The held-out cycles, cut after the first of any new fuel cycle that they end the data with.

    New fuel changes every position, so a user would train again before the next forecast.
    """
    cycles = profiles.cycles
    first = len(cycles) - len(held)
    if set(cycles[first:]) != set(held):
        return [held]
    starts: list[int] = (
        np.flatnonzero(np.diff(cycle_timeline(profiles)[1].fuel_cycles)) + 1
    ).tolist()
    cuts = [
        first,
        *(start + 1 for start in starts if first <= start < len(cycles) - 1),
        len(cycles),
    ]
    return [cycles[start:end] for start, end in pairwise(cuts)]


def _evaluation(
    folds: list[tuple[pd.DataFrame, pd.DataFrame]],
    training: Training,
    cycles: list[str],
    cross_validated: bool,
) -> Evaluation:
    age = {cycle: number for number, cycle in enumerate(cycles)}
    scores, points = (
        pd.concat(tables).sort_values(
            "cycle", key=lambda names: names.map(age), kind="stable", ignore_index=True
        )
        for tables in zip(*folds, strict=True)
    )
    model = training.model
    return Evaluation(
        with_baseline(scores),
        points,
        cross_validated,
        model.state_columns,
        dict(zip(model.assemblies, model.regressor.n_clusters, strict=True)),
        model.regressor.length_scales(model.state_columns),
        model.units,
    )


def held_out_cycles(cycles: list[str], test: int | list[str] | None) -> list[list[str]]:
    """The cycles to hold out in each round, from all of them, oldest first."""
    if test is None:
        test = max(1, round(len(cycles) / CYCLES_PER_TEST_CYCLE))
    if not test:
        return [cycles[first::FOLDS] for first in range(min(FOLDS, len(cycles)))]
    if isinstance(test, int):
        if test >= len(cycles):
            hint = f" To hold out the cycle of that name, write {test}, with the comma."
            raise InputError(
                f"Too few cycles: the data have {len(cycles)}, and {test} would be held out. "
                f"Add cycles, or lower --test.{hint if str(test) in cycles else ''}"
            )
        return [cycles[-test:]]
    return [named_cycles(cycles, test, "--test")]
