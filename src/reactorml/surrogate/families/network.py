"""An ensemble of small networks: the designs that are searched, and their training."""

from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, cast

import numpy as np

from reactorml.networks.forward import Array, Network
from reactorml.networks.levenberg_marquardt import Learner, n_parameters, train
from reactorml.surrogate.families.part import Member, Part
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.scaling.blocks import some_rows

if TYPE_CHECKING:
    from optuna import Trial

Design = dict[str, Any]

FIRST_DESIGNS: list[Design] = [
    {"depth": 2, "size": 0.8, "activation": "tanh", "decay": 1.0, "transform": "learned"},
    {"depth": 1, "size": 0.6, "activation": "silu", "decay": 1.0, "transform": "learned"},
    {"depth": 3, "size": 0.8, "activation": "silu", "decay": 1.0, "transform": "learned"},
    {"depth": 2, "size": 0.4, "activation": "silu", "decay": 1.0, "transform": "none"},
]
MAX_ROWS = 20_000
"""A network of a few hundred parameters gains nothing from more rows than this."""

MAX_CURVE_ROWS = 4000
ROWS_A_CURVE = 4
"""Neighbouring steps say much the same, so a curve affords the parameters of this many rows."""
CURVE_NETWORKS = 3
"""To a fold. Networks that fit few runs equally well differ between them, so their mean wins."""

FOLD_STEPS = 100
POLISH_STEPS = 24


class NetworkEnsemble(Member):
    """The mean of single-output networks, plus a linear term with `slopes`, shape (n_inputs,)."""

    family: Literal["network"] = "network"
    networks: list[Network]
    slopes: np.ndarray | None = None

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        mean = sum(network(u, xp)[:, 0] for network in self.networks) / len(self.networks)
        return mean if self.slopes is None else mean + xp.sum(u * self.slopes, axis=1)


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


def fit_network(problem: Problem) -> Trained:
    """Networks of the problem's design, from random weights."""
    if problem.axis is None:
        return start_network(problem, FOLD_STEPS)
    seeds = range(CURVE_NETWORKS * problem.seed, CURVE_NETWORKS * (problem.seed + 1))
    return _together([start_network(replace(problem, seed=s), 2 * FOLD_STEPS) for s in seeds])


def start_network(problem: Problem, steps: int) -> Trained:
    """One network, after some steps from random weights."""
    design, (n_rows, n_inputs) = problem.design, problem.features.shape
    if problem.axis is not None:
        n_rows = min(n_rows, ROWS_A_CURVE * len(np.unique(problem.run)))
    sizes = layer_sizes(design, n_rows, n_inputs)
    learner = Learner.new(sizes, design["activation"], design["decay"], problem.seed)
    return train_network(learner, problem, steps)


def polish_network(trained: Trained, problem: Problem) -> Trained:
    """Go on training on more rows, unless they show other jumps, and so have other inputs."""
    if trained.part.jumps.columns != problem.scalings.jumps.columns:
        return fit_network(problem)
    steps = POLISH_STEPS if problem.axis is None else 3 * POLISH_STEPS
    return _together([train_network(learner, problem, steps) for learner in trained.state])


def _together(each: list[Trained]) -> Trained:
    learners = [learner for one in each for learner in one.state]
    return Trained(average_networks([one.part for one in each]), learners)


def average_networks(parts: list[Part]) -> Part:
    """The mean of equally large ensembles that share their scalings."""
    members = [cast("NetworkEnsemble", part.member) for part in parts]
    mean = NetworkEnsemble(
        networks=[network for member in members for network in member.networks],
        slopes=np.mean(np.array([member.slopes for member in members]), axis=0),
    )
    return parts[0].model_copy(update={"member": mean})


def train_network(learner: Learner, problem: Problem, steps: int) -> Trained:
    """Take some more steps. Networks see warped, standardised numbers."""
    input_warp, warp = problem.kernel.input_warp, problem.kernel.output_warp
    bends = {"learned": warp.bend, "log": warp.logarithmic_bend, "none": np.zeros(())}
    output_warp = warp.bent(bends[problem.design["transform"]])
    most = MAX_ROWS if problem.axis is None else MAX_CURVE_ROWS
    seen = problem.only(some_rows(len(problem.y), most))
    u, target = input_warp(seen.features), output_warp(seen.y)
    u_mean, u_std = u.mean(axis=0), np.maximum(u.std(axis=0), 1e-3)
    mean, std = target.mean(), target.std() + 1e-12
    # Where an output rests on its limit, as before an onset, the network is free to pass below it.
    resting = seen.y == problem.scalings.limits.low
    learner = train(learner, (u - u_mean) / u_std, (target - mean) / std, steps, at_most=resting)

    # The standardisation is folded into the first and the last layer.
    slopes, network = learner.slopes * std / u_std, learner.network
    weights, biases = network.weights, network.biases
    weights[0] = weights[0] / u_std[:, None]
    biases[0] = biases[0] - u_mean @ weights[0]
    weights[-1], biases[-1] = weights[-1] * std, biases[-1] * std + mean - u_mean @ slopes
    folded = Network(weights=weights, biases=biases, activations=network.activations)
    member = NetworkEnsemble(networks=[folded], slopes=slopes)
    return Trained(problem.part(member, input_warp, output_warp), [learner])
