"""Two models' errors on the same cases, and whether they differ by more than chance."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from reactorml.stored import Losses, Scorecard

RULES = "rules"
ROUNDING = 1e-9
"""A relative gain below this is arithmetic, not a better model."""
# Errors below these are all as good as none: a share of the trivial model's CRPS, and a share of
# the warnings and events.
NEGLIGIBLE_CRPS, NEGLIGIBLE_SHARE = 1e-5, 0.2


def pooled(losses: Iterable[tuple[float, float]]) -> float:
    """The error on several cases, from each one's loss and weight; NaN if there are none."""
    loss, weight = np.reshape(list(losses), (-1, 2)).sum(axis=0)
    return float(loss / weight) if weight else np.nan


def error_scale(card: Scorecard, error: float) -> float:
    """The rise in `error` that counts as doubling it."""
    if card.kind == RULES:  # a share, which can get only so much worse
        return max(min(error, 1 - error), NEGLIGIBLE_SHARE)
    return max(error, NEGLIGIBLE_CRPS * card.metrics.get("baseline_crps", 0))


def is_failing(card: Scorecard, losses: Iterable[tuple[float, float]]) -> bool:
    """Whether these losses are over twice the card's held-out error; more so, if they are few."""
    losses, usual = list(losses), pooled(card.held_out.values())
    weight = sum(weight for _, weight in losses)
    return bool(weight) and pooled(losses) - usual > error_scale(card, usual) * (1 + 4 / weight)


def in_words(card: Scorecard, error: float) -> str:
    return f"{error:.0%}" if card.kind == RULES else f"{error:.4g}"


def measure(card: Scorecard) -> str:
    return "share of false warnings and missed events" if card.kind == RULES else "CRPS"


@dataclass(frozen=True)
class Comparison:
    """The challenger's and the champion's loss and weight, each of shape (n_cases, 2)."""

    challenger: np.ndarray
    champion: np.ndarray

    @classmethod
    def of(cls, challenger: Losses, champion: Losses, among: set[str]) -> Self:
        """Pair the cases `among` that both have."""
        cases = sorted(challenger.keys() & champion.keys() & among)
        new, old = (np.reshape([own[c] for c in cases], (-1, 2)) for own in (challenger, champion))
        return cls(new, old)

    def __len__(self) -> int:
        return len(self.challenger)

    @property
    def errors(self) -> tuple[float, float]:
        return pooled(self.challenger), pooled(self.champion)

    def margin(self, confidence: float) -> float:
        """The difference in error that chance alone stays below, with one-sided `confidence`.

        This is a paired t-test, on the first-order terms of each error's ratio of sums.
        """
        from scipy.special import stdtrit  # here, to keep look-ups in the registry quick

        if len(self) < 2 or np.isnan(self.errors).any():
            return np.inf
        new, old = (
            (own[:, 0] - error * own[:, 1]) / own[:, 1].mean()
            for own, error in zip((self.challenger, self.champion), self.errors, strict=True)
        )
        standard_error = np.std(new - old, ddof=1) / np.sqrt(len(self))
        return float(stdtrit(len(self) - 1, confidence) * standard_error)

    def is_better(self) -> bool:
        """Whether the challenger gains beyond chance."""
        new, old = self.errors
        return old - new > max(self.margin(0.95), ROUNDING * old)

    def is_worse(self, champion: Scorecard) -> bool:
        """Whether the challenger loses a fifth beyond chance, or so much that chance is no excuse.

        Both count from the champion's usual error at least, which it may beat by luck on few cases.
        """
        new, old = self.errors
        if np.isnan([new, old]).any():
            return False
        scale = error_scale(champion, np.fmax(old, pooled(champion.held_out.values())))
        rise, weight = (new - old) / scale, self.champion[:, 1].sum()
        return rise > 0.5 + 3 / weight or (rise > 0.2 and new - old > self.margin(0.99))
