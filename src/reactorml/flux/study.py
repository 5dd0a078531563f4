"""A whole flux training: hold out cycles, score, and refit on everything."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, field_validator

from reactorml.errors import InputError
from reactorml.flux.evaluation import Evaluation, score
from reactorml.flux.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import Training, train
from reactorml.names import match_name

logger = logging.getLogger(__name__)

FOLDS = 5
CYCLES_PER_TEST_CYCLE = 8.6
"""The paper holds out 10 of 86."""


class StudySettings(FluxSettings):
    """How a training is scored."""

    test: NonNegativeInt | list[str] | None = Field(
        None,
        description="Cycles to hold out: how many of the latest, or their names. "
        "0 cross-validates. By default 10 in 86, and at least one.",
    )
    refit: bool = Field(True, description="Train again on all cycles after scoring.")

    @field_validator("test", mode="before")
    @classmethod
    def _count_or_names(cls, value: object) -> object:
        if isinstance(value, str):
            names = [name.strip() for name in value.split(",") if name.strip()]
            return int(value) if value.strip().isdecimal() else names
        return [str(name) for name in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Study:
    """The training to keep, and the held-out scores of its settings."""

    training: Training
    evaluation: Evaluation


def run_study(profiles: Profiles, settings: StudySettings, seed: int, jobs: int | None) -> Study:
    """Score `settings` on held-out cycles, and train the model to keep."""
    folds = held_out_cycles(profiles.cycles, settings.test)
    cross_validated = len(folds) > 1
    if not cross_validated:
        logger.info("Held out for scoring: %s.", ", ".join(folds[0]))
    results = []
    for fold in folds:
        held = np.isin(profiles.cycle, fold)
        training = train(profiles.select(~held), settings, seed, jobs)
        results.append(score(training, profiles.select(held)))
    if settings.refit or cross_validated:
        training = train(profiles, settings, seed, jobs)

    age = {cycle: number for number, cycle in enumerate(profiles.cycles)}
    scores, points = (
        pd.concat(tables).sort_values(
            "cycle", key=lambda cycles: cycles.map(age), kind="stable", ignore_index=True
        )
        for tables in zip(*results, strict=True)
    )
    model = training.model
    evaluation = Evaluation(
        scores,
        points,
        cross_validated,
        model.state_columns,
        dict(zip(model.assemblies, model.regressor.n_clusters, strict=True)),
        model.regressor.length_scales(model.state_columns),
    )
    return Study(training, evaluation)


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
    chosen = []
    for name in test:
        if (cycle := match_name(name, cycles)) is None:
            raise InputError(
                f"--test names the cycle '{name}', which the data lack. "
                f"They run from {cycles[0]} to {cycles[-1]}."
            )
        chosen.append(cycle)
    return [chosen]
