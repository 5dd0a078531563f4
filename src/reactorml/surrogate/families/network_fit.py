"""The search space of surrogate networks, and their training as an ensemble."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from optuna import Trial

from reactorml.networks.forward import Network
from reactorml.networks.levenberg_marquardt import Learner, n_parameters, train
from reactorml.surrogate.families.candidate import Candidate, evenly
from reactorml.surrogate.families.network import NetworkEnsemble
from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.model import Part

Design = dict[str, Any]

FIRST_DESIGNS: list[Design] = [
    {"depth": 2, "size": 0.8, "activation": "tanh", "decay": 1.0, "transform": "learned"},
    {"depth": 1, "size": 0.6, "activation": "silu", "decay": 1.0, "transform": "learned"},
    {"depth": 3, "size": 0.8, "activation": "silu", "decay": 1.0, "transform": "learned"},
    {"depth": 2, "size": 0.4, "activation": "silu", "decay": 1.0, "transform": "none"},
]
MAX_ROWS = 20_000
"""A network of a few hundred parameters gains nothing from more rows than this."""

MAX_SEARCH_ROWS = 1500
SEARCH_STEPS = 40
FOLD_STEPS = 100
POLISH_STEPS = 24


def suggest(trial: Trial) -> Design:
    """Topology, activation, weight decay and output transform."""
    return {
        "depth": trial.suggest_int("depth", 1, 3),
        "size": trial.suggest_float("size", 0.15, 1.0, log=True),
        "activation": trial.suggest_categorical("activation", ["tanh", "silu"]),
        "decay": trial.suggest_float("decay", 0.2, 5.0, log=True),
        "transform": trial.suggest_categorical("transform", ["learned", "log", "none"]),
    }


def layer_sizes(design: Design, n_rows: int, n_inputs: int) -> tuple[int, ...]:
    """The widest tapering layers within the design's share of the parameters that rows afford."""
    budget = design["size"] * np.clip(14 * np.sqrt(n_rows), 100, 600)

    def sizes(width: int) -> tuple[int, ...]:
        return (n_inputs, width, *[max(2, round(0.7 * width))] * (design["depth"] - 1), 1)

    return sizes(max((w for w in range(3, 65) if n_parameters(sizes(w)) <= budget), default=3))


@dataclass(frozen=True)
class Problem:
    """One output, with the warps that suit it. Networks see warped, standardised numbers."""

    x: np.ndarray
    y: np.ndarray
    fold: np.ndarray
    input_warp: Warp
    output_warp: Warp

    def designed(self, design: Design) -> Problem:
        """With the design's output transform."""
        warp = self.output_warp
        bend = {"learned": warp.bend, "log": warp.logarithmic_bend, "none": np.zeros(())}
        return replace(self, output_warp=warp.bent(bend[design["transform"]]))

    def thinned(self, most: int) -> Problem:
        rows = evenly(len(self.y), most)
        return replace(self, x=self.x[rows], y=self.y[rows], fold=self.fold[rows])

    def start(self, design: Design, seed: int) -> Learner:
        sizes = layer_sizes(design, *self.x.shape)
        return Learner.new(sizes, design["activation"], design["decay"], seed)

    def train(self, learner: Learner, x: np.ndarray, y: np.ndarray, steps: int) -> Learner:
        rows = evenly(len(y), MAX_ROWS)
        u_mean, u_std, mean, std = self._moments()
        u, target = self.input_warp(x[rows]), self.output_warp(y[rows])
        return train(learner, (u - u_mean) / u_std, (target - mean) / std, steps)

    def part(self, learners: list[Learner]) -> Part:
        """The ensemble, with the standardisation folded into its first and last layers."""
        u_mean, u_std, mean, std = self._moments()
        slopes = np.mean([learner.slopes for learner in learners], axis=0) * std / u_std
        networks = []
        for learner in learners:
            trained = learner.network
            weights, biases = trained.weights, trained.biases
            weights[0] = weights[0] / u_std[:, None]
            biases[0] = biases[0] - u_mean @ weights[0]
            weights[-1], biases[-1] = weights[-1] * std, biases[-1] * std + mean - u_mean @ slopes
            networks.append(
                Network(weights=weights, biases=biases, activations=trained.activations)
            )
        member = NetworkEnsemble(networks=networks, slopes=slopes)
        return Part(input_warp=self.input_warp, output_warp=self.output_warp, member=member)

    def _moments(self) -> tuple[np.ndarray, np.ndarray, float, float]:
        u, target = self.input_warp(self.x), self.output_warp(self.y)
        return u.mean(axis=0), np.maximum(u.std(axis=0), 1e-3), target.mean(), target.std() + 1e-12


def search_error(problems: list[Problem], seed: int, design: Design, fold: int) -> list[float]:
    """The logarithm of a short training's error on one fold, for each output."""
    errors = []
    for problem in problems:
        designed, held = problem.designed(design), problem.fold == fold
        x, y = problem.x, problem.y
        learner = designed.train(
            designed.start(design, seed + fold), x[~held], y[~held], SEARCH_STEPS
        )
        miss = (designed.part([learner])(x[held]) - y[held]) * error_weights(
            problem.output_warp, y
        )[held]
        errors.append(float(np.log(np.sqrt(np.mean(miss**2)) / problem.output_warp.span + 1e-12)))
    return errors


def error_weights(warp: Warp, y: np.ndarray) -> np.ndarray:
    """Halfway between absolute and relative errors, so that no decade of an output is ignored."""
    weights = np.sqrt(warp.slope(y))
    return weights / weights.mean()


def train_fold(
    problem: Problem, design: Design, fold: int, seed: int
) -> tuple[np.ndarray, Learner]:
    """A network's predictions of the fold that it has not seen, and that network trained on all."""
    x, y, held = problem.x, problem.y, problem.fold == fold
    learner = problem.train(problem.start(design, seed + fold), x[~held], y[~held], FOLD_STEPS)
    return problem.part([learner])(x[held]), problem.train(learner, x, y, POLISH_STEPS)


def network_candidate(
    problem: Problem, design: Design, folds: list[tuple[np.ndarray, Learner]], seed: int
) -> Candidate:
    """The ensemble of `train_fold`'s networks."""
    out_of_fold = np.empty(len(problem.y))
    for fold, (predicted, _) in enumerate(folds):
        out_of_fold[problem.fold == fold] = predicted
    learners = [learner for _, learner in folds]
    refit = partial(_continue, problem, learners, POLISH_STEPS)
    fit_afresh = partial(_fit_afresh, problem, design, seed)
    return Candidate("network", problem.part(learners), out_of_fold, refit, fit_afresh)


def _continue(
    problem: Problem, learners: list[Learner], steps: int, x: np.ndarray, y: np.ndarray
) -> Part:
    return problem.part([problem.train(learner, x, y, steps) for learner in learners])


def _fit_afresh(problem: Problem, design: Design, seed: int, x: np.ndarray, y: np.ndarray) -> Part:
    start = replace(problem, x=x, y=y).start(design, seed)
    return _continue(problem, [start], FOLD_STEPS, x, y)
