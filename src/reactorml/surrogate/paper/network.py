"""The paper's eight networks, and how one is trained."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reactorml.networks.training import initial_network, train_networks
from reactorml.surrogate.families.network import NetworkEnsemble
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.scaling.warp import Warp

BATCH_SIZE = 128
LEARNING_RATE = 0.01
MAX_EPOCHS = 5000
"""A small table is fitted long before this; more steps only make the network wander off it."""


@dataclass(frozen=True)
class Topology:
    """Hidden layers, and the paper's Table 2 for them: train MAE, test MAE, test maximum [K]."""

    widths: tuple[int, ...]
    activations: tuple[str, ...]
    published: tuple[float, float, float]

    def sizes(self, n_inputs: int) -> tuple[int, ...]:
        return (n_inputs, *self.widths, 1)

    def n_parameters(self, n_inputs: int) -> int:
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(self.sizes(n_inputs)))


# The paper calls its ELU layers "linear" and its sigmoid layers "non-linear".
TOPOLOGIES = {
    "no-hidden": Topology((), (), (40.8, 41.4, 241.9)),
    "elu": Topology((16,), ("elu",), (2.62, 2.69, 14.6)),
    "elu-100": Topology((100,), ("elu",), (2.66, 2.67, 14.7)),
    "sigmoid": Topology((16,), ("sigmoid",), (2.42, 2.44, 14.9)),
    "elu-elu": Topology((16, 16), ("elu", "elu"), (1.91, 1.92, 10.9)),
    "sigmoid-elu": Topology((16, 16), ("sigmoid", "elu"), (1.42, 1.43, 8.22)),
    "elu-sigmoid": Topology((16, 16), ("elu", "sigmoid"), (1.42, 1.47, 10.05)),
    "sigmoid-sigmoid": Topology((16, 16), ("sigmoid", "sigmoid"), (2.59, 2.68, 13.95)),
}


def fit_topology(name: str, x: np.ndarray, y: np.ndarray, steps: int, seed: int) -> Part:
    """Train a network with 0-1 inputs and a ReLU output on the absolute error.

    Shapes: x (n_rows, n_inputs), y (n_rows,). As in the paper, there is no regularisation.
    """
    topology = TOPOLOGIES[name]
    input_warp = Warp.spanning(x)
    u = input_warp(x)

    # A ReLU that is at zero has no gradient. So its zero is put a whole range below the lowest
    # target, whatever that target's sign, and it starts from the median on every row.
    spread = y.std() or 1.0
    floor = y.min() - (np.ptp(y) or 1.0)
    output_warp = Warp(low=np.array(floor), span=np.array(spread), bend=np.array(0.0))
    target = output_warp(y)
    start = initial_network(
        topology.sizes(x.shape[1]), [*topology.activations, "relu"], np.random.default_rng(seed)
    )
    start.weights[-1][:] = 0
    start.biases[-1][:] = np.median(target)

    # Adam converges faster on centred inputs. The first layer absorbs the shift afterwards.
    centre = u.mean(axis=0)
    (network,) = train_networks(
        [start],
        u - centre,
        target[:, None],
        steps=min(steps, MAX_EPOCHS * max(len(x) // BATCH_SIZE, 1)),
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=seed,
    )
    network.biases[0] -= centre @ network.weights[0]
    member = NetworkEnsemble(networks=[network])
    return Part(weight=1.0, input_warp=input_warp, output_warp=output_warp, member=member)
