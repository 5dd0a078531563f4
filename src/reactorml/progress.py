"""Progress of long work, as log records that the command line draws as bars."""

import logging
from collections.abc import Iterable, Iterator

logger = logging.getLogger(__name__)


def track[Item](items: Iterable[Item], task: str, total: int) -> Iterator[Item]:
    """Yield `items`, logging a record with `task`, `done` and `total` as each is finished."""

    def report(done: int) -> None:
        counts = {"task": task, "done": done, "total": total}
        logger.debug("%s: %d of %d", task, done, total, extra=counts)

    report(0)
    for done, item in enumerate(items, start=1):
        yield item
        report(done)
