"""Which of a surrogate's slopes are real, and which it may have fitted to noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.uq.model.forward import ForwardModel

MAX_CASES = 512
CHANCE = 12.0
"""Noise fitted over n runs gives an input up to about CHANCE / n of the error's variance."""
ASSUMED_RUNS = 48
"""For a model that does not remember its runs."""


@dataclass(frozen=True)
class Effects:
    """What stands out from a model's own error. For an exact model, all that varies does.

    Attributes
    ----------
    skilful : shape (n_outputs,), whether the model predicts the output better than its mean does.
    real : shape (n_inputs, n_outputs), whether the input's effect is beyond chance.
    chance : the share of the error's variance that chance could give an idle input.
    """

    skilful: np.ndarray
    real: np.ndarray
    chance: float


def find_effects(model: ForwardModel, cases: np.ndarray) -> Effects:
    """Shuffle each input in turn among the model's own runs, or else among `cases`."""
    runs = getattr(model, "runs", None)
    x = cases if runs is None else runs.x
    x = x[:: -(-len(x) // MAX_CASES)]
    means = model.means(x)
    variances = model.stds(x, means) ** 2
    chance = min(CHANCE / (ASSUMED_RUNS if runs is None else runs.count), 1.0)
    if not np.any(variances > 0):
        skilful = np.ones(len(model.outputs), dtype=bool)
        return Effects(skilful, np.tile(skilful, (x.shape[1], 1)), chance)

    others = np.random.default_rng(0).permutation(x)
    sizes = np.empty((x.shape[1], len(model.outputs)))
    for column in range(x.shape[1]):
        moved = np.where(np.arange(x.shape[1]) == column, others, x)
        changed = model.means(moved)
        error = np.maximum(variances + model.stds(moved, changed) ** 2, 1e-300)
        sizes[column] = np.nanmean((changed - means) ** 2 / error, axis=0)
    skilful = sizes.sum(axis=0) > 1 if runs is None else _beats_the_mean(runs.y, runs.held_out)
    return Effects(skilful, (sizes > chance) & skilful, chance)


def _beats_the_mean(y: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """By held-out R2 or, since one wild run can spoil that, by a rank correlation beyond chance."""
    truth, predicted = pd.DataFrame(y), pd.DataFrame(held_out)
    explained = ((truth - predicted) ** 2).mean() < truth.var(ddof=0) / 2
    with np.errstate(all="ignore"):
        ranked = truth.rank().corrwith(predicted.rank()) * np.sqrt(truth.count() - 1) > 3
    return (explained | ranked).to_numpy()
