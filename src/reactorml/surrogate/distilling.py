"""One network in place of a slow blend, where it gives nearly the same answers."""

from dataclasses import dataclass, replace

import numpy as np

from reactorml.networks.levenberg_marquardt import Learner, n_parameters
from reactorml.surrogate.families.network import train_network
from reactorml.surrogate.families.part import Part, blend
from reactorml.surrogate.families.problem import Problem
from reactorml.surrogate.scaling.blocks import some_rows

MIN_ROWS = 600
"""A blend of fewer runs is quick enough."""
MAX_OUTPUTS = 2
"""Each takes some ten seconds, which a table of many outputs could not afford."""
PARAMETERS, DECAY = 1000, 0.2
LESSONS = [(3000, 48), (9000, 24), (9000, 24)]
"""New cases, and training steps on them. A student that has learnt before takes only the last."""
EXAM_ROWS = 4000
CLOSE = 0.4
"""How far the student may be from the blend, as a share of the blend's cross-validated error.

Much of that distance is the blend's own wiggle, so the error grows by less than the 8% that an
independent one would add.
"""
SURELY_CLOSE, HOPELESS = 0.6, 3.0
"""Outside these multiples of that distance, further lessons would change nothing."""


@dataclass(frozen=True)
class Student:
    """The network, and the state from which it can follow a blend that has learnt more."""

    part: Part
    learner: Learner


def distil(
    parts: list[Part], problem: Problem, errors: np.ndarray, earlier: Student | None = None
) -> Student | None:
    """A network that has learnt the blend of `parts`, or None if it stays too far from it.

    `errors` (n_held,) are the blend's own on runs that it had not seen.
    """
    random = np.random.default_rng(problem.seed)
    exam = cases_like(problem.x, EXAM_ROWS, random)
    answers, own = blend(parts, exam), problem.x[some_rows(len(problem.x), EXAM_ROWS)]
    sizes = _layer_sizes(problem.features.shape[1])
    learner, lessons = Learner.new(sizes, "silu", DECAY, problem.seed), LESSONS
    if earlier and earlier.learner.sizes == sizes:  # more runs may show another jump
        learner, lessons = earlier.learner, LESSONS[-1:]
    distance = np.inf
    for count, steps in lessons:
        x = np.vstack([own, cases_like(problem.x, count, random)])
        lesson = replace(problem, x=x, y=blend(parts, x), run=np.arange(len(x)))
        trained = train_network(learner, replace(lesson, design={"transform": "learned"}), steps)
        (learner,), apart = trained.state, trained.part(exam) - answers
        before = distance
        distance = max(_size(apart, power) / (CLOSE * _size(errors, power)) for power in (1, 2))
        # A lesson gains less than the one before it.
        if not SURELY_CLOSE < distance <= HOPELESS or distance * (distance / before) > 1:
            break
    return Student(trained.part, learner) if distance <= 1 else None


def cases_like(x: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows of x (n_rows, n_inputs) in which from few to all inputs come from other rows.

    So there are cases both along any relation between the inputs, and all through their ranges.
    The 0/1 columns of a choice stay together.
    """
    first = random.integers(len(x), size=(count, 1))
    others = random.integers(len(x), size=(count, x.shape[1]))
    swapped = random.random(others.shape) < np.sqrt(random.random((count, 1)))
    swapped &= ~np.isin(x, (0, 1)).all(axis=0)
    return np.take_along_axis(x, np.where(swapped, others, first), axis=0)


def _layer_sizes(n_inputs: int) -> tuple[int, ...]:
    shapes = [(n_inputs, width, round(0.57 * width), 1) for width in range(4, 33)]
    return max((s for s in shapes if n_parameters(s) <= PARAMETERS), default=shapes[0])


def _size(errors: np.ndarray, power: int) -> float:
    return float(np.mean(np.abs(errors) ** power) ** (1 / power)) + 1e-300
