"""One writer at a time for a registered model, among processes that share only the store."""

import logging
import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from mlflow.exceptions import MlflowException

from reactorml.tracking.store.client import StoreError
from reactorml.tracking.store.opening import Store

FLAG_PREFIX = "reactorml.writing."
# A turn takes about a second. A flag that stays up this long was left by a killed writer.
ABANDONED_SECONDS = 30.0
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 2.0

logger = logging.getLogger(__name__)


@contextmanager
def turn(store: Store, name: str) -> Iterator[Callable[[], None]]:
    """Wait until nobody else changes a model. Yield a check that the turn has not been lost.

    An MLflow server has no lock and no conditional write. So a writer raises a flag, as a tag of
    the model, and then looks: of two that do so, at least one sees the other, and waits.
    """
    if store.lock:
        with store.lock:
            yield lambda: None
        return
    flag = _raise_only_flag(store, name)

    def confirm() -> None:
        if flag not in _flags(store, name):
            raise StoreError(
                f"This command stalled for over {ABANDONED_SECONDS:g} s, and another has taken "
                f"its turn to change {name}."
            )

    try:
        yield confirm
    except StoreError:
        raise  # the flag will be found abandoned; trying to lower it would only wait again
    except BaseException:
        _lower(store, name, flag)
        raise
    _lower(store, name, flag)


def _raise_only_flag(store: Store, name: str) -> str:
    # Ages are taken on this machine's clock alone, as others' may differ.
    first_seen: dict[str, float] = {}
    mine, pause = "", SHORTEST_PAUSE_SECONDS
    while (flags := _flags(store, name)) != {mine}:
        if not flags:
            mine = f"{FLAG_PREFIX}{uuid.uuid4().hex}"
            store.client.set_registered_model_tag(name, mine, "true")
            continue
        now = time.monotonic()
        ages = {flag: now - first_seen.setdefault(flag, now) for flag in flags}
        # One rival keeps its flag up, though not until it looks abandoned. If all withdrew, they
        # would collide again and again on a busy server.
        if mine == min(flags) and ages[mine] < ABANDONED_SECONDS / 3:
            time.sleep(SHORTEST_PAUSE_SECONDS)
            continue
        for flag, age in ages.items():
            if flag == mine:
                _lower(store, name, flag)
            elif age > ABANDONED_SECONDS:
                logger.info("A command was stopped while it changed %s. Carrying on.", name)
                _lower(store, name, flag)
        # Ever longer, or those who wait would keep the server from answering the one who writes.
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        time.sleep(random.SystemRandom().uniform(0, pause))
    return mine


def _flags(store: Store, name: str) -> set[str]:
    tags = store.client.get_registered_model(name).tags
    return {key for key in tags if key.startswith(FLAG_PREFIX)}


def _lower(store: Store, name: str, flag: str) -> None:
    with suppress(MlflowException):
        store.client.delete_registered_model_tag(name, flag)
