"""`python -m benchmarks.interfaces.bookkeeping ARGUMENT...`: `reactorml`, with a sampling clock.

It writes to `bookkeeping.json` how long any thread was in tracking or reports, imports included.
"""

import json
import re
import sys
import threading
import time
from pathlib import Path
from traceback import walk_stack

RESULT = "bookkeeping.json"
INTERVAL = 0.02
COUNTED = re.compile(r"/reactorml/(tracking/|reports/|workflows/shared/recording)|/mlflow/")

seconds = 0.0


def _sample() -> None:
    global seconds
    last = time.perf_counter()
    while True:
        time.sleep(INTERVAL)
        frames = (frame for top in sys._current_frames().values() for frame, _ in walk_stack(top))
        inside = any(COUNTED.search(frame.f_code.co_filename) for frame in frames)
        previous, last = last, time.perf_counter()
        seconds += inside * (last - previous)


if __name__ == "__main__":
    threading.Thread(target=_sample, daemon=True).start()
    from reactorml.cli.app import main

    try:
        main()
    finally:
        Path(RESULT).write_text(json.dumps(seconds))
