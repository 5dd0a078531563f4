"""Hyperparameter search with Optuna: repeatable, parallel, pruned and resumable.

Trials are drawn in batches of a fixed size. A batch depends only on the seed and on the batches
before it, so neither the number of workers nor an interruption changes the result. Only finished
trials are stored: a killed search leaves none marked as running, and draws the lost ones again.
"""

import logging
import time
import zlib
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
TABLES_LOCK = 2**32
"""The key of a PostgreSQL lock, above that of any study."""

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
    name: str = "search",
    storage: str | Path | None = None,
    start: Sequence[dict[str, Any]] = (),
    seconds: float | None = None,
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
                    # Another process may be filling the same study in a database without locks.
                    if trial.number not in _stored(archive):
                        archive.add_trial(trial)
                known = _stored(archive)
            history += [known[number] for number in numbers]
            yield from history[first:]

    with _open_study(storage, name) as archive:
        finished = track(finished_trials(archive), "Tuning", trials)
        return [_record(trial, suggest) for trial in finished]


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
            backend = _open_database(storage, name, stack)
        elif storage is not None:
            backend = _open_journal(Path(storage), stack)
        yield optuna.create_study(storage=backend, study_name=name, load_if_exists=True)


def _open_journal(path: Path, stack: ExitStack) -> optuna.storages.BaseStorage:
    lock: Any = stack.enter_context(_own(path))
    with path.open("ab") as journal:
        # Optuna cannot read past a line that a kill or a full disk cut short.
        journal.truncate(path.read_bytes().rfind(b"\n") + 1)
    return optuna.storages.JournalStorage(JournalFileBackend(str(path), lock_obj=lock))


def check_database(url: str) -> None:
    """Refuse a database that cannot keep trials, before the work that leads up to a search."""
    with ExitStack() as stack:
        _connect(url, stack)


def _connect(url: str, stack: ExitStack) -> Any:
    """A connection that lasts as long as `stack`."""
    from sqlalchemy import NullPool, create_engine, exc, inspect

    # The URL is left out of the messages, since it may hold a password.
    try:
        engine = create_engine(url, poolclass=NullPool, isolation_level="AUTOCOMMIT")
        if engine.name == "sqlite" and engine.url.database:
            stack.enter_context(_own(Path(engine.url.database)))
        connection = stack.enter_context(engine.connect())
        tables = inspect(connection).get_table_names()
    except ImportError as error:
        raise InputError(
            f"The tuning database's driver, {error.name or 'psycopg'}, is not installed. A "
            "postgresql:// URL needs the extra postgresql: pip install 'psycopg[binary]'"
        ) from None
    except (exc.SQLAlchemyError, ValueError) as error:
        raise _unusable(error) from None
    if "alembic_version" in tables and "version_info" not in tables:
        raise InputError(
            "The tuning database belongs to another program, such as MLflow, whose table "
            "alembic_version Optuna needs too. Give 'storage' a database of its own; "
            "the same server will do."
        )
    return connection


def _open_database(url: str, name: str, stack: ExitStack) -> optuna.storages.BaseStorage:
    from sqlalchemy import exc, func, select

    connection = _connect(url, stack)
    # PostgreSQL's advisory locks end with the connection, and so with a killed process.
    locks, study = connection.dialect.name == "postgresql", zlib.crc32(name.encode())
    if locks:
        if not connection.scalar(select(func.pg_try_advisory_lock(study))):
            logger.info("Waiting for another process that is running the same search.")
            connection.execute(select(func.pg_advisory_lock(study)))
        # Two processes that create the tables at once collide.
        connection.execute(select(func.pg_advisory_lock(TABLES_LOCK)))
    try:
        # A server may drop a connection that is idle during a long batch.
        database = optuna.storages.RDBStorage(url, {"pool_pre_ping": True})
    except (exc.SQLAlchemyError, RuntimeError) as error:
        raise _unusable(error) from None
    stack.callback(database.engine.dispose)
    if locks:
        connection.execute(select(func.pg_advisory_unlock(TABLES_LOCK)))
    return database


def _unusable(error: Exception) -> InputError:
    reason = str(error.__cause__ or error).partition("\n")[0].rstrip(".")
    return InputError(
        f"The tuning database cannot be opened: {reason}. Check its server, its password and "
        "its URL, such as postgresql://USER@HOST/NAME or sqlite:///tuning.db."
    )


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
