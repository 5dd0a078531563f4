"""`suggest`: the next batch of runs, for a code that is run by hand or on a queue."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reactorml.api.campaign.question import Question, Table, as_arrays, runs_table
from reactorml.api.campaign.settings import SuggestSettings
from reactorml.api.models import open_model
from reactorml.api.uq.measurements import Covariance, measurements_table
from reactorml.api.uq.settings import amended
from reactorml.errors import InputError
from reactorml.files.priors import read_priors
from reactorml.priors import Priors
from reactorml.reports.uq.campaign import answer_in_words
from reactorml.surrogate.model import Surrogate
from reactorml.uq.campaign.choice import choose
from reactorml.uq.campaign.course import MAX_RUNS
from reactorml.uq.campaign.emulator import MIN_RUNS, Emulator

logger = logging.getLogger(__name__)


def suggest(
    model: Any,
    priors: Priors | Mapping[str, Any] | str | os.PathLike[str],
    *,
    runs: Table | None = None,
    measurements: Table | None = None,
    covariance: Covariance | None = None,
    settings: SuggestSettings | None = None,
    random_state: int | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """The `size` cases to run next, the most useful first, as `surrogate suggest` gives them.

    Parameters
    ----------
    model : a fitted `SurrogateRegressor`, a loaded model, its folder or `models:/NAME@champion`.
    runs : all runs so far. By default, those that the model was trained on.
    keywords : the command's settings, such as `size=8, limits={"y": 1600}`.
    """
    settings = amended(SuggestSettings, settings, keywords, seed=random_state)
    surrogate, prior = _surrogate(model), read_priors(priors)
    table = None if measurements is None else measurements_table(measurements)
    question = Question(prior, settings.limits, table, covariance)
    emulator = Emulator(surrogate.inputs, surrogate.outputs, surrogate.units)
    emulator.constants = surrogate.constants
    if runs is not None:
        emulator.learn(*as_arrays(runs_table(runs), emulator))
    elif (kept := surrogate.runs) and len(kept.x) + len(kept.failed_x) <= MAX_RUNS >= kept.count:
        unknown = np.full((len(kept.failed_x), len(emulator.outputs)), np.nan)
        emulator.learn(np.vstack([kept.x, kept.failed_x]), np.vstack([kept.y, unknown]))
    else:
        raise InputError(
            f"The model has over {MAX_RUNS:,} runs, or comes from release 0.1.0 and holds none. "
            "Give a table of runs with --runs."
        )
    if not emulator.fitted:
        raise InputError(f"Runs are chosen from {MIN_RUNS} finished ones or more. Add some.")

    aim, rng = question.aim(emulator), np.random.default_rng(settings.seed)
    survey = aim.survey(rng, aim.tolerance)
    logger.info("From %d runs: %s", len(emulator.x), answer_in_words(aim, survey))
    x = choose(emulator, survey.doubt, settings.size, rng)
    if len(x) < settings.size:
        logger.warning("The priors leave only %d cases that have not been run.", len(x))
    cases = pd.DataFrame(x, columns=emulator.inputs).assign(**surrogate.constants)
    cases.attrs["units"] = {name: u for name, u in surrogate.units.items() if name in cases}
    return cases


def _surrogate(model: Any) -> Surrogate:
    if isinstance(model, str | os.PathLike):
        model = open_model(os.fspath(model), Surrogate, "surrogate")[1]
    surrogate = getattr(model, "model_", model)
    if not isinstance(surrogate, Surrogate):
        raise InputError("Give a fitted SurrogateRegressor, a loaded surrogate or its folder.")
    if surrogate.axis or surrogate.choices:
        raise InputError(
            "Runs are not chosen for curves or for inputs that are labels. Train a model of the "
            "numbers that matter, such as a curve's peak for one material, and give that."
        )
    return surrogate
