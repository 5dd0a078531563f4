"""`campaign`: run a code where its runs are worth most, and answer a question about it."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from reactorml.api.campaign.codes import CommandCode, FunctionCode
from reactorml.api.campaign.question import Question, Table, as_arrays, runs_table
from reactorml.api.campaign.result import CampaignResult, final_settings
from reactorml.api.campaign.settings import CampaignSettings
from reactorml.api.uq.measurements import Covariance, measurements_table, roles
from reactorml.api.uq.settings import amended
from reactorml.errors import InputError
from reactorml.files.priors import read_priors
from reactorml.frames import find_column, in_units, units_of
from reactorml.names import listed, match_heading, split_heading
from reactorml.parallel import worker_count
from reactorml.priors import Priors
from reactorml.reports.uq.campaign import progress_line
from reactorml.runner.scheduler import on_scheduler
from reactorml.uq.campaign.course import MAX_RUNS, Course
from reactorml.uq.campaign.emulator import Emulator
from reactorml.uq.model.inputs import own_name

logger = logging.getLogger(__name__)

type Code = CommandCode | FunctionCode


def campaign(
    code: str | Callable[..., Any],
    priors: Priors | Mapping[str, Any] | str | os.PathLike[str],
    *,
    measurements: Table | None = None,
    covariance: Covariance | None = None,
    start: Table | None = None,
    settings: CampaignSettings | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> CampaignResult:
    """Choose and make at most `runs` runs of a code, as `surrogate campaign` does.

    The runs aim at the posterior if there are `measurements`, at the chance of passing `limits` if
    there are any, and otherwise at accuracy over the priors.

    Parameters
    ----------
    code : a command with `{name}` placeholders, or a function that takes one case's inputs as
        keywords and returns a number or a dict of them. An exception or NaN is a failed run.
    start : runs that were made before. They do not count towards `runs`.
    n_jobs : cases at once. By default a command runs on every core, and a function on one.
    keywords : the command's settings, such as `runs=40, limits={"y": 1600}`.
    """
    jobs = worker_count(None) if n_jobs == -1 else n_jobs
    command = code if isinstance(code, str) else ""
    settings = amended(
        CampaignSettings, settings, keywords, seed=random_state, jobs=jobs, command=command
    )
    prior = read_priors(priors)
    table = None if measurements is None else measurements_table(measurements)
    earlier = None if start is None else runs_table(start)
    runner: Code = FunctionCode(code, settings.jobs) if callable(code) else CommandCode(settings)
    outputs = _outputs(settings, prior, table, runner)
    question = Question(prior.uncertain(), settings.limits, table, covariance)
    final = final_settings(question, settings)

    emulator = _emulator(prior, table, outputs, runner)
    if earlier is not None:
        _check_earlier(earlier, prior, emulator, settings.runs)
        emulator.units |= _units(earlier, outputs)
        emulator.learn(*as_arrays(earlier, emulator, settings.fill_values))
    before = emulator.x, emulator.y
    workers = settings.jobs or (
        MAX_RUNS if settings.scheduler else worker_count(None) if command else 1
    )
    with _unsaid():  # the aim is made again, once the code has told the units of its outputs
        course = Course(question.aim(emulator), settings, settings.seed, workers)

    nominal = _cases(course.aim.design(1, np.random.default_rng(0)), prior, emulator)
    asked: list[Any] = [prior.entries, settings.model_dump(include={"limits", "seed", "initial"})]
    asked += [None if table is None else table.to_csv(), [part.tolist() for part in before]]
    noted = runner.resume(nominal, outputs, asked)
    batches: list[Any] = []
    if noted:
        logger.info("Resuming a campaign that had chosen %d runs.", sum(map(len, noted)))
    failures = pd.DataFrame(columns=["row", "reason", "log"])
    with on_scheduler(settings.scheduler, settings.jobs):
        while len(batch := course.propose(noted[len(batches) :])):
            batches.append(batch.tolist())
            if len(batches) > len(noted):
                runner.note(batches)
            runs, failures = runner.run(_cases(np.vstack(batches), prior, emulator))
            if len(batches) == 1:
                emulator.units = _units(runs, outputs) | emulator.units
                course.aim = question.aim(emulator)
            made = as_arrays(runs, emulator, settings.fill_values)
            course.record(*map(np.vstack, zip(before, made, strict=True)))
            logger.info("%s", progress_line(course))
    everything = _cases(emulator.x, prior, emulator).assign(
        **dict(zip(outputs, emulator.y.T, strict=True))
    )
    everything.attrs["units"] = emulator.units
    # What failed earlier, or gave a function's fill value, has no reason of its own.
    reasons = failures.set_index(failures["row"] + course.earlier)
    failures = reasons.reindex(everything.index[~emulator.finished])[["reason", "log"]]
    failures = failures.fillna({"reason": "no value", "log": ""}).reset_index(names="row")
    return CampaignResult(course, question, everything, failures, final, settings)


def _outputs(
    settings: CampaignSettings, priors: Priors, table: pd.DataFrame | None, code: Code
) -> list[str]:
    """The outputs that are named, or else those that the question is about."""
    named = list(settings.readings)
    asked = list(settings.limits)
    if table is not None and not named:
        columns, measured = roles(table)
        given = [*priors.names, *priors.fixed, *priors.labels]
        taken = code.takes([*given, *(name for name in columns if not own_name(name, given))])
        others = [name for name in measured if not own_name(name, given)]
        asked = [name for name in others if name not in taken] or others
    if not (named or asked) and settings.command:
        raise InputError("A campaign must know its outputs before it runs. Name them: --outputs.")
    return named or [split_heading(name)[0] for name in asked] or ["y"]


def _emulator(
    priors: Priors, table: pd.DataFrame | None, outputs: list[str], code: Code
) -> Emulator:
    """Its inputs are the uncertain parameters, then the experiments' conditions."""
    inputs, units = list(priors.names), dict(priors.units)
    given, others = [*priors.names, *priors.fixed, *priors.labels], []
    if table is not None:
        columns = [name for name in roles(table)[0] if not own_name(name, [*inputs, *outputs])]
        fixed = [name for name in priors.fixed if own_name(name, columns)]
        others = [
            n for n in columns if not own_name(n, fixed) and not match_heading("experiment", [n])
        ]
        inputs += fixed
    taken = code.takes([*given, *others])
    conditions = [name for name in others if name in taken]
    if table is not None:
        inputs += conditions
        units |= units_of(table, conditions)
    if unused := [name for name in given if name not in taken]:
        text = f"The code does not receive {listed(unused)}, which the priors give."
        if set(unused) & set(inputs):
            raise InputError(f"{text} Give it a placeholder or an argument, or leave it out.")
        logger.warning("%s", text)
    if shared := [
        name for name in outputs if match_heading(name, [*inputs, *priors.fixed]) == name
    ]:
        raise InputError(f"'{shared[0]}' is both an input and an output. Rename one.")
    return Emulator(inputs, outputs, units)


def _cases(x: np.ndarray, priors: Priors, emulator: Emulator) -> pd.DataFrame:
    """The table for the code, with rows numbered as in a file."""
    table = priors.table(x[:, : len(priors.names)])
    table = table.assign(**dict(zip(emulator.inputs, x.T, strict=True)))
    table.index += 2
    units = {name: unit for name, unit in emulator.units.items() if name in table}
    table.attrs = {"source": "The campaign", "units": units}
    return table


def _units(table: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """The unit of each of `names` for which the table states one."""
    stated = units_of(table)
    return {name: unit for name in names if (unit := stated.get(find_column(table, name)))}


@contextmanager
def _unsaid() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


def _check_earlier(table: pd.DataFrame, priors: Priors, emulator: Emulator, budget: int) -> None:
    if len(table) + budget > MAX_RUNS:
        raise InputError(
            f"With the earlier runs, a campaign has at most {MAX_RUNS:,}. Ask for fewer."
        )
    table = in_units(table, list(priors.fixed), priors.units, owner="the priors")
    given: dict[str, float | str] = {**priors.fixed, **priors.labels}
    for name, value in given.items():
        if name not in emulator.inputs and (column := find_column(table, name, required=False)):
            own = table[column]
            same = own.eq(value) if isinstance(value, str) else np.isclose(own, value, 1e-6, 0)
            if not same.all():
                raise InputError(
                    f"The priors fix {name} at {value}, but the earlier runs have other values. "
                    "Leave those runs out, or give it a distribution."
                )
