"""`rules watch`: a JSON line for each warning in a growing log, and one for its outcome."""

import hashlib
import json
import logging
import signal
import sys
import threading
from pathlib import Path

from reactorml.api.rules.watching import watch_rules
from reactorml.rules.log.settings import LogSettings

logger = logging.getLogger(__name__)


def watch(model: str, path: Path, state: Path | None, once: bool, settings: LogSettings) -> None:
    """Print lines until interrupted or, with `once`, until all is read."""
    name = hashlib.sha256(repr((model, str(path.resolve()))).encode()).hexdigest()[:8]
    state = state or Path(f".reactorml-watch-{name}.json")
    logger.info("Watching %s. How far it has come is kept in %s.", path, state)
    # A signal takes effect between rounds, so that the state always agrees with what is printed.
    stop = threading.Event()
    handlers = {
        number: signal.signal(number, lambda *_: stop.set())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        given = settings.model_dump(exclude_unset=True)
        for line in watch_rules(model, path, state=state, once=once, stop=stop, **given):
            sys.stdout.write(json.dumps(line) + "\n")
            sys.stdout.flush()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
