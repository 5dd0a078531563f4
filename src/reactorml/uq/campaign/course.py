"""A campaign's course: a first design, then batch after batch until the answer is settled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from reactorml.settings import Settings
from reactorml.uq.campaign.aims import Aim, Survey
from reactorml.uq.campaign.choice import choose
from reactorml.uq.campaign.emulator import MIN_RUNS
from reactorml.uq.propagation.limits import Limit

MAX_RUNS, MAX_INPUTS = 2000, 100
"""A Gaussian process costs the cube of its runs, and learns little of more inputs from so few."""
CHECKED_RUNS, SURPRISE = 5, 3.0
"""An answer must stand for so many new runs, each within so many standard deviations."""


class AimSettings(Settings):
    """What runs are chosen for, unless there are measurements."""

    limits: dict[str, float | Limit] = Field(
        {}, description="By output, an upper limit or {lower, upper}: aim at passing one."
    )


class CourseSettings(AimSettings):
    """How many runs there are, and how they come."""

    runs: int = Field(ge=10, le=MAX_RUNS, description="The most runs of the code.")
    initial: int | None = Field(
        None, ge=0, description="Runs in the first design. By default 4, and 2 for each unknown."
    )
    batch: int | None = Field(
        None, ge=1, description="Runs chosen at once. By default, enough to fill the workers."
    )
    tolerance: float | None = Field(
        None, ge=0, description="The doubt at which the answer is settled. 0 spends all runs."
    )


class Course:
    """Call `propose`, run its cases, give all runs so far to `record`, and repeat.

    Attributes
    ----------
    ending : why no more runs are proposed: `settled`, `spent` or `exhausted` (no case is new).
    errors : for each run that an emulator predicted before it was made, its row and its misses.
    """

    def __init__(self, aim: Aim, settings: CourseSettings, seed: int, workers: int) -> None:
        """`aim.emulator` may know earlier runs, which are outside the budget."""
        self.aim, self.settings, self._seed, self._workers = aim, settings, seed, workers
        self.tolerance = aim.tolerance if settings.tolerance is None else settings.tolerance
        self.earlier = len(aim.emulator.x)
        self.surveys: dict[int, Survey] = {}
        self.errors: dict[int, np.ndarray] = {}
        self.ending = "spent"
        self._surprises: list[float] = []

    def propose(self, noted: Sequence[ArrayLike] = ()) -> np.ndarray:
        """The next cases, shape (n, n_inputs). There are none once the campaign is over.

        `noted` are the batches that an interrupted campaign had chosen from here on.
        """
        emulator, settings = self.aim.emulator, self.settings
        made, none = len(emulator.x) - self.earlier, emulator.x[:0]
        left, rng = settings.runs - made, self._rng(1)
        if self._is_settled():
            self.ending = "settled"
            return none
        if left <= 0:
            return none
        if len(noted):
            return np.array(noted[0])[:left]
        # A batch that is a large share of the budget is chosen blind.
        usual = max(min(self._workers, settings.runs // 8), len(emulator.x) // 20, 1)
        size = min(settings.batch or usual, left)
        if not made and (first := min(self._first_size(), left)):
            batch = self.aim.design(first, rng)
        elif not emulator.fitted:
            batch = self.aim.design(min(max(size, MIN_RUNS), left), rng, reach=0.5)
        else:
            batch = choose(emulator, self.survey().doubt, size, rng)
        # Discrete priors repeat cases.
        firsts = np.unique(np.vstack([emulator.x, batch]), axis=0, return_index=True)[1]
        new = np.sort(firsts[firsts >= len(emulator.x)]) - len(emulator.x)
        self.ending = "spent" if len(new) else "exhausted"
        return batch[new]

    def record(self, x: np.ndarray, y: np.ndarray) -> None:
        """Learn from all runs so far, of which those that are new come last."""
        emulator = self.aim.emulator
        new = np.flatnonzero(np.isfinite(y).all(axis=1))
        new = new[new >= len(emulator.x)]
        if emulator.fitted and len(new):
            means, stds = emulator.moments(x[new])
            self.errors |= dict(zip(new.tolist(), y[new] - means, strict=True))
            slack = SURPRISE * stds + 1e-5 * np.nanstd(y, axis=0) + 1e-300
            self._surprises += (np.abs(y[new] - means) / slack).max(axis=1).tolist()
        emulator.learn(x, y)
        if emulator.fitted:
            self.survey()

    def survey(self) -> Survey:
        """The aim's survey of the runs so far."""
        count = len(self.aim.emulator.x)
        if count not in self.surveys:
            self.surveys[count] = self.aim.survey(self._rng(0), self.tolerance)
        return self.surveys[count]

    @property
    def history(self) -> pd.DataFrame:
        """`runs, quantity, value, lower, upper, unsettled`: the answer after each batch."""
        rows = [
            (count, name, *values, survey.unsettled)
            for count, survey in self.surveys.items()
            for name, values in survey.answer.items()
        ]
        columns = ["runs", "quantity", "value", "lower", "upper", "unsettled"]
        return pd.DataFrame(rows, columns=columns)

    def _first_size(self) -> int:
        if self.settings.initial is not None:
            return self.settings.initial
        usual = min(2 * self.aim.dimension + MIN_RUNS, self.settings.runs // 2)
        return max(usual - self.earlier, 0)

    def _is_settled(self) -> bool:
        """Whether it has seemed so for some runs, none of which was a surprise."""
        since = count = len(self.aim.emulator.x)
        for runs, survey in reversed(self.surveys.items()):
            if not survey.unsettled < self.tolerance:
                break
            since = runs
        recent = self._surprises[-CHECKED_RUNS:]
        return count - since >= CHECKED_RUNS and len(recent) == CHECKED_RUNS and max(recent) <= 1

    def _rng(self, purpose: int) -> np.random.Generator:
        """The same for the same number of runs, however often the campaign was interrupted."""
        return np.random.default_rng([self._seed, len(self.aim.emulator.x), purpose])
