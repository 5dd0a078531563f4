"""Searching for the design of each output's networks."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reactorml.errors import InputError
from reactorml.surrogate.families import network
from reactorml.surrogate.families.problem import Problem
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.tuning import TrialRecord, search

SEARCHED_OUTPUTS = 4
SEARCHED_FOLDS = 2
MAX_ROWS = 1200
MAX_SCORED_ROWS = 2000
STEPS = 40

Round = tuple[Problem, Problem]
"""The rows to train on, and those to score on."""


def searched_outputs(count: int) -> list[int]:
    """With many outputs, a few stand for the rest."""
    return np.linspace(0, count - 1, min(count, SEARCHED_OUTPUTS)).astype(int).tolist()


def search_networks(
    rounds: dict[int, list[Round]], n_outputs: int, trials: int, seed: int, **tuning: Any
) -> tuple[list[TrialRecord], list[network.Design]]:
    """One study for all outputs. Those that have `rounds` take their own best trial."""
    thinned = [
        [
            (
                seen.only(some_rows(len(seen.y), MAX_ROWS)),
                held.only(some_rows(len(held.y), MAX_SCORED_ROWS)),
            )
            for seen, held in own
        ]
        for own in rounds.values()
    ]
    records = search(
        network.suggest,
        partial(search_error, thinned),
        rungs=len(thinned[0]),
        trials=trials,
        seed=seed,
        start=network.FIRST_DESIGNS[:trials],
        **tuning,
    )
    complete = [trial for trial in records if trial.state == "complete"]
    if not complete:
        raise InputError(
            "No network design could be trained on these runs. Raise the setting trials, "
            "or leave network out of the setting candidates."
        )
    scores = np.array([trial.scores for trial in complete])
    best = dict(zip(rounds, scores.argmin(axis=0), strict=True))
    overall = scores.mean(axis=1).argmin()
    return records, [complete[best.get(index, overall)].params for index in range(n_outputs)]


def search_error(rounds: list[list[Round]], design: network.Design, number: int) -> list[float]:
    """The logarithm of a short training's error in one round, for each output."""
    errors = []
    for seen, held in (own[number] for own in rounds):
        part = network.start_network(replace(seen, design=design), STEPS).part
        miss = (part(held.x) - held.y) * held.emphasis()
        errors.append(float(np.log(np.sqrt(np.mean(miss**2)) / held.kernel.output.span + 1e-12)))
    return errors
