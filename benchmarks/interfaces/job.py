"""What is timed."""

import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SEED = 2027
"""Of every input. No default was chosen on data from this seed."""
SIZE_FILE = "size.json"
COMMAND_LINE, REGISTRY, REST = "Command line", "Registry", "REST"
PREDICT_SECONDS = {COMMAND_LINE: 1.0, REGISTRY: 3.0}

Size = Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    """A command. `size` and `words` are filled from each of the study's sizes.

    Attributes
    ----------
    size : how big the job is, in words.
    words : the arguments of `reactorml`. Any `--out` comes last.
    python : the same work as a contender of `harness.time_contender`.
    prepare : writes the inputs that no earlier job has made.
    trains : it starts without a store or tuning trials, and registers version 1 of `bench`.
    posted : a CSV file that the served model takes for the same work.
    limits : targets at the smallest size, in seconds, by the way in.
    budgets : the command line's targets in seconds and megabytes, by the size's number.
    """

    name: str
    size: str
    words: str
    python: Callable[[Path], Callable[[], Any]] | None = None
    prepare: Callable[[Path, Size], None] | None = None
    trains: bool = False
    posted: str | None = None
    limits: Mapping[str, float] = field(default_factory=dict)
    budgets: Mapping[int, tuple[float | None, float]] = field(default_factory=dict)

    def arguments(self, size: Size) -> list[str]:
        return shlex.split(self.words.format(**size, seed=SEED))


def size_of(folder: Path) -> Size:
    """The size that a folder's jobs have."""
    return json.loads((folder / SIZE_FILE).read_bytes())
