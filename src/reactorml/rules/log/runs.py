"""Which files are one batch, and which are separate runs on the same clock."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np

from reactorml.errors import InputError
from reactorml.rules.log.batches import short_name
from reactorml.rules.log.rows import Part, Rows

Spans = dict[str, tuple[float, float]]
MAX_COMPARED = 50


def batches_of_files(rows: Rows, spans: Spans) -> dict[str, str]:
    """Each file's batch, which is named by its first file.

    Files that overlap in time are one batch, unless they tell different stories of the same
    signals. Those are separate runs, to which the other files go by folder or by number.
    """
    names = {source: short_name(source) for source in spans}
    if len(set(names.values())) < len(names):
        names = {source: source for source in spans}
    stories = _Stories(rows, spans)
    return {
        source: names[batch[0]]
        for group in _overlapping(spans, list(spans))
        for run in stories.runs(group)
        for batch in _overlapping(spans, run)
        for source in batch
    }


def _overlapping(spans: Spans, sources: list[str]) -> list[list[str]]:
    groups: list[list[str]] = []
    reach = -np.inf
    for source in sorted(sources, key=lambda source: (spans[source][0], source)):
        if spans[source][0] > reach:
            groups.append([])
        groups[-1].append(source)
        reach = max(reach, spans[source][1])
    return groups


class _Stories:
    """What each file says of each of its signals."""

    def __init__(self, rows: Rows, spans: Spans) -> None:
        self._rows, self._spans, self._samples = rows, spans, cache(self._find_samples)
        self._parts: dict[str, dict[str, list[Part]]] = {s: defaultdict(list) for s in spans}
        for key, signal in rows.signals.items():
            for part in signal.parts:
                if (source := rows.pieces[part.piece].source) in spans:
                    self._parts[source][key].append(part)

    def runs(self, sources: list[str]) -> list[list[str]]:
        """The separate runs among files that overlap."""
        if not (clash := next(self._clashes(sources), None)):
            return [sources]
        for label in (_folder, _numbers):
            groups = defaultdict(list)
            for source in sources:
                groups[label(source)].append(source)
            runs = list(groups.values())
            clear = not any(any(self._clashes(run)) for run in runs)
            if clear and self._are_alike(runs):
                break
        else:
            runs = [[source] for source in sources]
        if not self._are_alike(runs):
            raise InputError(
                f"{clash[0]} and {clash[1]} give different values of the same signals for the "
                "same time, so they are separate runs, and it cannot be told which run each other "
                "file belongs to. Put each run's files in a folder of their own."
            )
        self._rows.notes.append(
            f"Guessed that {len(runs)} runs share a clock, as their files give different values "
            "of the same signals. Each is a batch of its own."
        )
        return runs

    def _are_alike(self, runs: list[list[str]]) -> bool:
        """Whether each has mostly signals that another has too, as runs of one plant do."""
        signals = [{key for source in run for key in self._parts[source]} for run in runs]
        holders: dict[str, int] = defaultdict(int)
        for key in (key for own in signals for key in own):
            holders[key] += 1
        return all(2 * sum(holders[key] > 1 for key in own) >= len(own) for own in signals)

    def _clashes(self, sources: list[str]) -> Iterator[tuple[str, str]]:
        holders = defaultdict(list)
        for source in sources:
            for key in self._parts[source]:
                holders[key].append(source)
        seen = set()
        for group in dict.fromkeys(map(tuple, holders.values())):
            for pair in combinations(group, 2):
                if pair not in seen and self._disagree(*pair):
                    yield pair
                seen.add(pair)

    def _disagree(self, one: str, other: str) -> bool:
        """Whether most changes that one file has, while both run, are not in the other."""
        starts, ends = zip(self._spans[one], self._spans[other], strict=True)
        shared = [key for key in self._parts[one] if key in self._parts[other]]
        fewest = min(len(self._parts[one]), len(self._parts[other]))
        if max(starts) >= min(ends) or 2 * len(shared) < fewest:
            return False
        balance = 0
        for key in shared[:MAX_COMPARED]:
            for own, theirs in ((one, other), (other, one)):
                samples = self._samples(own, key)
                changes = samples[1:][samples.imag[1:] != samples.imag[:-1]]
                changes = changes[(changes.real > max(starts)) & (changes.real < min(ends))]
                balance += 2 * int(np.isin(changes, self._samples(theirs, key)).sum()) - len(
                    changes
                )
        return balance < 0

    def _find_samples(self, source: str, key: str) -> np.ndarray:
        """Times and values as the real and imaginary parts of one sorted array."""
        found = []
        for part in self._parts[source][key]:
            times = self._rows.pieces[part.piece].times.seconds
            times, values = times if part.rows is None else times[part.rows], part.cells.values()
            known = np.isfinite(values)
            found.append(times[known] + 1j * values[known])
        return np.sort(np.concatenate(found))


def _folder(source: str) -> str:
    return str(Path(source).parent)


def _numbers(source: str) -> str:
    return f"{_folder(source)} {re.findall(r'\d+', short_name(source))}"
