"""Choosing designs with Optuna: one search for each group of assemblies."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import joblib

from reactorml.errors import InputError
from reactorml.flux.dropout.design import MAX_DEPTH, MAX_WIDTH, Design
from reactorml.flux.dropout.settings import DropoutSettings
from reactorml.progress import track
from reactorml.tuning import TrialRecord, search

RUNGS = 2

Error = Callable[[Any, Design, int, int], float]
"""(data, design, rung, seed) -> the validation error."""


@dataclass(frozen=True)
class Space:
    """A method's first designs, and its range of weight decay, which depends on its loss."""

    first: Sequence[Design]
    weight_decay: tuple[float, float]

    def suggest(self, trial: Any) -> dict[str, Any]:
        return {
            "depth": trial.suggest_int("depth", 1, MAX_DEPTH),
            "width": trial.suggest_int("width", 8, MAX_WIDTH, step=8),
            "dropout": trial.suggest_float("dropout", 0.01, 0.4, log=True),
            "weight_decay": trial.suggest_float("weight_decay", *self.weight_decay, log=True),
            "learning_rate": trial.suggest_float("learning_rate", 3e-3, 5e-2, log=True),
        }


@dataclass
class Tuning:
    """The searches of one training, by name, and the designs that won them."""

    trials: dict[str, list[TrialRecord]] = field(default_factory=dict)
    assemblies: dict[str, Design] = field(default_factory=dict)


@dataclass(frozen=True)
class Tuner:
    """Finds the designs that `found` still lacks. `options` go to `tuning.search`."""

    settings: DropoutSettings
    seed: int
    found: Tuning
    options: dict[str, Any]

    def assemblies(self, space: Space, error: Error, data: dict[str, list[Any]]) -> list[Design]:
        """A design for each assembly, given the data of each of its clusters."""
        groups: dict[str, list[str]] = {}
        for name, parts in data.items():
            similar = "positions with clusters" if len(parts) > 1 else "positions without clusters"
            group = f"position {name}" if self.settings.tune == "assembly" else similar
            if name not in self.found.assemblies:
                groups.setdefault(group, []).append(name)
        for group, names in groups.items():
            parts = [part for name in names for part in data[name]]
            design = self._search(group, space, error, parts)[0]
            self.found.assemblies |= dict.fromkeys(names, design)
        return [self.found.assemblies[name] for name in data]

    def _search(self, group: str, space: Space, error: Error, data: Any) -> list[Design]:
        """The designs of the complete trials, best first."""
        if group not in self.found.trials:
            # With the data in its name, a stored study is never continued on other data.
            key = joblib.hash((data, space, self.seed))
            options = dict(self.options)
            options["name"] = f"{options.get('name', 'flux')}/{group}/{key}"
            self.found.trials[group] = search(
                space.suggest,
                lambda params, rung: [error(data, Design(**params), rung, self.seed)],
                rungs=RUNGS,
                trials=self.settings.trials,
                seed=self.seed,
                # Local workers would each import TensorFlow and compile, which outlasts the search.
                jobs=1,
                start=[asdict(design) for design in space.first[: self.settings.trials]],
                **options,
            )
        complete = [trial for trial in self.found.trials[group] if trial.state == "complete"]
        if not complete:
            raise InputError(f"No network could be trained for the {group}. Raise 'trials'.")
        complete.sort(key=lambda trial: trial.value or 0.0)
        return [Design(**trial.params) for trial in complete]


def by_design(
    designs: list[Design], data: Sequence[Sequence[Any]]
) -> Iterator[tuple[Design, list[int], list[Any]]]:
    """Each distinct design, with the assembly's number and the data of each of its networks.

    `designs` and `data` have an entry an assembly. Networks of one design train together.
    """
    distinct = list(dict.fromkeys(designs))
    for design in track(distinct, "Training networks", len(distinct)):
        group = [(i, one) for i, own in enumerate(data) if designs[i] == design for one in own]
        yield design, [owner for owner, _ in group], [one for _, one in group]
