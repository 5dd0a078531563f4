"""What is timed."""

import json
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEED = 2027
"""Of every input. No default was chosen on data from this seed."""
SIZE_FILE = "size.json"
COMMAND_LINE, REGISTRY, REST = "Command line", "Registry", "REST"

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
    """

    name: str
    size: str
    words: str
    python: Callable[[Path], Callable[[], Any]] | None = None
    prepare: Callable[[Path, Size], None] | None = None
    trains: bool = False
    posted: str | None = None

    def arguments(self, size: Size) -> list[str]:
        return shlex.split(self.words.format(**size, seed=SEED))


def size_of(folder: Path) -> Size:
    """The size that a folder's jobs have."""
    return json.loads((folder / SIZE_FILE).read_bytes())
