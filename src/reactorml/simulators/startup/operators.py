"""What the operators do in a synthetic cold start-up. Times are whole seconds from its start."""

from dataclasses import dataclass

import numpy as np

FULL_LENGTH = 17_880  # a shorter start-up has fewer rod steps, and starts nearer to critical
WAIT = 170  # a patient operator's pause before the next group, and anyone's before the last trim
RESERVED = 900  # for the pauses and the trim, which do not shrink with the start-up


@dataclass(frozen=True)
class Operator:
    """An operator's habits.

    Attributes
    ----------
    pace : usual seconds between the rod steps of a burst.
    burst : usual number of steps between longer pauses.
    trims : fewest and most small steps just before closing the shut-down signal.
    haste : chance of starting on a rod group straight after the one before.
    """

    pace: float
    burst: float
    trims: tuple[int, int]
    haste: float


# They take the start-ups in turn.
OPERATORS = (
    Operator(pace=9, burst=7, trims=(6, 8), haste=0.95),
    Operator(pace=18, burst=4, trims=(4, 5), haste=0.1),
    Operator(pace=45, burst=2, trims=(1, 1), haste=0.95),
    Operator(pace=12, burst=6, trims=(5, 7), haste=0.95),
)


@dataclass(frozen=True)
class Procedure:
    """One start-up's actions.

    Attributes
    ----------
    withdrawing : ndarray of bool, shape (3, n_seconds), whether each group is being withdrawn.
    critical : when the approach to criticality ends.
    closing : when the source range's shut-down signal is closed.
    """

    withdrawing: np.ndarray
    critical: int
    closing: int


def operate(operator: Operator, length: int, rng: np.random.Generator) -> Procedure:
    """Withdraw groups I, II and III to criticality, let the flux rise, then heat up."""
    withdrawing = np.zeros((3, length), bool)
    slack = length - RESERVED
    scale = min(1.0, slack / (FULL_LENGTH - RESERVED))

    def withdraw(group: int, start: int, share: float, steps: int, pulse: tuple[int, int]) -> int:
        count = max(2, round(steps * scale * rng.uniform(0.9, 1.1)))
        pulses = rng.integers(*pulse, size=count, endpoint=True)
        gaps = operator.pace * rng.uniform(0.6, 1.4, count - 1)
        pauses = rng.uniform(0.3, 1, count - 1) * (rng.random(count - 1) < 1 / operator.burst)
        spare = share * slack - pulses.sum()
        gaps *= min(1.0, spare / gaps.sum())
        if pauses.any():
            gaps += pauses * (spare - gaps.sum()) / pauses.sum()
        starts = start + np.append(0, np.cumsum(pulses[:-1] + np.maximum(gaps, 1).astype(int)))
        for begin, seconds in zip(starts, pulses, strict=True):
            withdrawing[group, begin : begin + seconds] = True
        return int(starts[-1] + pulses[-1])

    def handover() -> int:
        hasty = rng.random() < operator.haste
        return int(rng.integers(3, 12) if hasty else WAIT - rng.integers(30))

    now = withdraw(0, 70, 0.13, 55, (5, 9))
    now = withdraw(1, now + handover(), 0.13, 55, (5, 9))
    critical = withdraw(2, now + handover(), 0.14, 50, (3, 6))

    now = critical + WAIT + int(slack * rng.uniform(0.02, 0.05))
    for _ in range(rng.integers(*operator.trims, endpoint=True)):
        withdrawing[2, now] = True
        now += 2 + int(operator.pace * rng.uniform(0.6, 1.2))
    withdraw(2, now + 60 + int(0.13 * slack), 0.34, 85, (2, 4))
    return Procedure(withdrawing, critical, closing=now)
