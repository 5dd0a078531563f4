"""Hyperparameter search with Optuna: repeatable, parallel, pruned and resumable.

Trials are drawn in batches of a fixed size. A batch depends only on the seed and on the batches
before it, so neither the number of workers nor an interruption changes the result. Only finished
trials are stored: a killed search leaves none marked as running, and draws the lost ones again.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import optuna
from filelock import FileLock, Timeout
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.progress import track

logger = logging.getLogger(__name__)

BATCH = 4
"""Trials drawn at once, and so the most workers that a search keeps busy."""
RANDOM_TRIALS = 2 * BATCH
"""Trials that finish before TPE starts to model the scores."""

Suggest = Callable[[Any], dict[str, Any]]
Evaluate = Callable[[dict[str, Any], int], Sequence[float]]
State = Literal["complete", "pruned", "failed"]
_STATES: dict[TrialState, State] = {
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
}


@dataclass(frozen=True)
class TrialRecord:
    """A finished trial. Only complete trials have values that compare with each other.

    Attributes
    ----------
    params : what `suggest` returned.
    value : the mean of `scores`; None if the trial failed.
    scores : each entry that `evaluate` returns, averaged over the rungs; empty if it failed.
    rungs : how many rungs gave a score.
    """

    number: int
    params: dict[str, Any]
    state: State
    value: float | None
    scores: list[float]
    rungs: int


def search(
    suggest: Suggest,
    evaluate: Evaluate,
    *,
    rungs: int,
    trials: int,
    seed: int,
    jobs: int | None,
    name: str,
    storage: str | Path | None = None,
    start: Sequence[dict[str, Any]] = (),
    seconds: float | None = None,
    on_trial: Callable[[TrialRecord], None] | None = None,
) -> list[TrialRecord]:
    """Minimise the mean of `evaluate` over its entries and rungs; return the trials in order.

    Parameters
    ----------
    suggest : draws parameters from an Optuna trial, and has no other effect.
    evaluate : scores parameters on one rung, such as a fold. Stateless and picklable.
        A score that is not finite, or a `LinAlgError`, fails that trial alone.
    trials : the total, with those that `storage` already holds.
    name : the study. A stored study of this name is continued, so the name and the storage
        together must identify the data, the search space and the seed.
    storage : a journal file, a database URL, or None to store nothing.
    start : the first trials, by the names given to Optuna. They are never pruned.
    seconds : no batch starts after this time, except the first.
    on_trial : called with each trial in order, stored trials included.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)

    def finished_trials(archive: optuna.Study) -> Iterator[FrozenTrial]:
        deadline = time.monotonic() + (np.inf if seconds is None else seconds)
        history: list[FrozenTrial] = []
        for first in range(0, trials, BATCH):
            numbers = range(first, min(first + BATCH, trials))
            known = _stored(archive)
            if any(number not in known for number in numbers):
                if first and time.monotonic() > deadline:
                    logger.info("Tuning used up its %g s after %d trials.", seconds, first)
                    yield from (known[number] for number in numbers if number in known)
                    return
                study = _continue_from(history, seed)
                drawn = [_draw(study, suggest, start, number) for number in numbers]
                missing = {trial: params for trial, params in drawn if trial.number not in known}
                for trial in _race(study, missing, evaluate, rungs, jobs, len(start)):
                    # Another process may be filling the same study of a database server.
                    if trial.number not in _stored(archive):
                        archive.add_trial(trial)
                known = _stored(archive)
            history += [known[number] for number in numbers]
            yield from history[first:]

    records = []
    with _open_study(storage, name) as archive:
        for trial in track(finished_trials(archive), "Tuning", trials):
            records.append(_record(trial, suggest))
            if on_trial is not None:
                on_trial(records[-1])
    return records


def _continue_from(history: list[FrozenTrial], seed: int) -> optuna.Study:
    # One seed for all batches would draw the same random trials again and again.
    batch_seed = int(np.random.SeedSequence([seed, len(history)]).generate_state(1)[0])
    study = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=batch_seed, n_startup_trials=RANDOM_TRIALS),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=BATCH - 1),
    )
    study.add_trials(history)
    return study


def _draw(
    study: optuna.Study, suggest: Suggest, start: Sequence[dict[str, Any]], number: int
) -> tuple[optuna.Trial, dict[str, Any]]:
    if number < len(start):
        study.enqueue_trial(start[number])
    trial = study.ask()
    trial.set_user_attr("number", number)
    return trial, suggest(trial)


def _race(
    study: optuna.Study,
    batch: dict[optuna.Trial, dict[str, Any]],
    evaluate: Evaluate,
    rungs: int,
    jobs: int | None,
    n_protected: int,
) -> list[FrozenTrial]:
    """Take a batch through the rungs. The pruner compares it with earlier batches only."""
    states = dict.fromkeys(batch, TrialState.COMPLETE)
    scores: dict[optuna.Trial, list[list[float]]] = {trial: [] for trial in batch}
    for rung in range(rungs):
        live = [trial for trial in batch if states[trial] == TrialState.COMPLETE]
        results = run_all([partial(_score, evaluate, batch[trial], rung) for trial in live], jobs)
        for trial, result in zip(live, results, strict=True):
            if result is None:
                states[trial] = TrialState.FAIL
                continue
            scores[trial].append(result)
            trial.report(float(np.mean(scores[trial])), rung)
            if rung < rungs - 1 and trial.number >= n_protected and trial.should_prune():
                states[trial] = TrialState.PRUNED

    finished = []
    for trial, state in states.items():
        trial.set_user_attr("scores", scores[trial])
        value = float(np.mean(scores[trial])) if state == TrialState.COMPLETE else None
        finished.append(study.tell(trial, value, state))
    return finished


def _score(evaluate: Evaluate, params: dict[str, Any], rung: int) -> list[float] | None:
    try:
        scores = [float(score) for score in evaluate(params, rung)]
    except np.linalg.LinAlgError:
        return None
    return scores if np.isfinite(scores).all() else None


def _record(trial: FrozenTrial, suggest: Suggest) -> TrialRecord:
    number, scores = trial.user_attrs["number"], trial.user_attrs["scores"]
    failed = trial.state == TrialState.FAIL
    return TrialRecord(
        number=number,
        params=suggest(optuna.trial.FixedTrial(trial.params, number)),
        state=_STATES[trial.state],
        value=None if failed else float(np.mean(scores)),
        scores=[] if failed else np.mean(scores, axis=0).tolist(),
        rungs=len(scores),
    )


def _stored(archive: optuna.Study) -> dict[int, FrozenTrial]:
    return {trial.user_attrs["number"]: trial for trial in archive.get_trials(deepcopy=False)}


@contextmanager
def _open_study(storage: str | Path | None, name: str) -> Iterator[optuna.Study]:
    with ExitStack() as stack:
        backend: optuna.storages.BaseStorage | None = None
        if isinstance(storage, str) and "://" in storage:
            backend = _open_database(storage, stack)
        elif storage is not None:
            backend = _open_journal(Path(storage), stack)
        yield optuna.create_study(storage=backend, study_name=name, load_if_exists=True)


def _open_journal(path: Path, stack: ExitStack) -> optuna.storages.BaseStorage:
    lock: Any = stack.enter_context(_own(path))
    with path.open("ab") as journal:
        # Optuna cannot read past a line that a kill or a full disk cut short.
        journal.truncate(path.read_bytes().rfind(b"\n") + 1)
    return optuna.storages.JournalStorage(JournalFileBackend(str(path), lock_obj=lock))


def _open_database(url: str, stack: ExitStack) -> optuna.storages.BaseStorage:
    from sqlalchemy import exc, make_url

    try:
        address = make_url(url)
        if address.get_backend_name() == "sqlite" and address.database:
            stack.enter_context(_own(Path(address.database)))
        database = optuna.storages.RDBStorage(url)
    except (exc.SQLAlchemyError, ImportError, ValueError) as error:
        # The URL is left out, since it may hold a password.
        raise InputError(
            f"The tuning database cannot be opened: {error.__cause__ or error}. "
            "Check its URL, such as sqlite:///tuning.db, and that its driver is installed."
        ) from None
    stack.callback(database.engine.dispose)
    return database


@contextmanager
def _own(path: Path) -> Iterator[FileLock]:
    """Wait for sole use of a file. Unlike Optuna's lock, this one ends with its process."""
    lock = FileLock(f"{path}.owner")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.info("Waiting for another process that is tuning in %s.", path)
        lock.acquire()
    try:
        yield lock
    finally:
        lock.release()
