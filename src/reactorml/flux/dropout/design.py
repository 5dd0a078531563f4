"""A network's hyperparameters, and training many networks of one design."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from reactorml.networks.forward import Loss, Network
from reactorml.networks.training import initial_network, train_networks
from reactorml.parallel import run_all

MAX_DEPTH = 3
MAX_WIDTH = 32
MASKED_UNITS = (MAX_DEPTH - 1) * MAX_WIDTH
"""The most units whose masks a prediction has to draw."""


@dataclass(frozen=True)
class Design:
    """Hidden layers, units in each, and the p and lambda of the loss."""

    depth: int
    width: int
    dropout: float
    weight_decay: float
    learning_rate: float

    def initial(self, n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Network:
        sizes = [n_inputs, *[self.width] * self.depth, n_outputs]
        network = initial_network(sizes, [*["relu"] * self.depth, "linear"], rng)
        # Zero biases would put every kink at the centre of the inputs.
        network.biases[0] = rng.uniform(-1, 1, self.width) * np.abs(network.weights[0]).max()
        # Training then starts from the mean.
        network.weights[-1][:] = 0.0
        return network


@dataclass(frozen=True)
class Schedule:
    """What a method fixes about training. `stack` networks train at once."""

    loss: Loss
    stack: int
    steps: int
    batch_size: int
    checks: int

    def train(
        self, design: Design, data: Sequence[Sequence[np.ndarray]], n_outputs: int, seed: int
    ) -> list[Network]:
        """A network for each entry of `data`: x and y, and perhaps x and y for validation.

        The entries have equal shapes and the last stack is filled up with repeats, so that XLA
        compiles once for each depth.
        """
        rng = np.random.default_rng(seed)
        stacks = []
        for first in range(0, len(data), self.stack):
            own = data[first : first + self.stack]
            filled = [own[index % len(own)] for index in range(self.stack)]
            x, y, *validation = map(np.stack, zip(*filled, strict=True))
            stack = partial(
                train_networks,
                [design.initial(x.shape[-1], n_outputs, rng) for _ in filled],
                x,
                y,
                steps=self.steps,
                batch_size=self.batch_size,
                learning_rate=design.learning_rate,
                seed=seed,
                loss=self.loss,
                validation=(validation[0], validation[1]) if validation else None,
                checks=self.checks,
                dropout=design.dropout,
                weight_decay=design.weight_decay,
                width=MAX_WIDTH,
            )
            stacks.append(stack)
        # Each local worker would import TensorFlow and compile anew; a cluster's keep their work.
        return [network for stack in run_all(stacks, 1) for network in stack][: len(data)]


def rescaled(network: Network, centre: np.ndarray, unit: float) -> Network:
    """The network that gives `centre` plus `unit` times this one's first outputs."""
    count = len(centre)
    return Network(
        weights=[*network.weights[:-1], unit * network.weights[-1][:, :count]],
        biases=[*network.biases[:-1], centre + unit * network.biases[-1][:count]],
        activations=network.activations,
    )
