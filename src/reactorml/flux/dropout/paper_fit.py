"""Training the paper's networks, on its random split of each cluster's points."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from reactorml.flux.dropout.design import Design, Schedule, rescaled
from reactorml.flux.dropout.paper import PaperNetworks, PointNetwork, point_inputs
from reactorml.flux.dropout.search import RUNGS, Space, Tuner, by_design
from reactorml.flux.gp.paper_fit import input_scales
from reactorml.flux.regression.fits import Fits, RegressorFit, Task
from reactorml.flux.scans.profiles import Profiles
from reactorml.networks.forward import Array, Network

TEST_SHARE, VALIDATION_SHARE = 0.05, 0.1425

SPACE = Space(
    first=[
        Design(depth=2, width=32, dropout=0.05, weight_decay=1e-5, learning_rate=0.02),
        Design(depth=3, width=32, dropout=0.02, weight_decay=1e-5, learning_rate=0.01),
    ],
    weight_decay=(1e-7, 1e-2),
)


def squared_error(outputs: Array, targets: Array, xp: ModuleType) -> Array:
    return xp.square(outputs - targets)


SCHEDULE = Schedule(squared_error, stack=4, steps=1500, batch_size=64, checks=10)


@dataclass(frozen=True)
class Points:
    """One cluster's points. Each part has a row a point: the inputs, then the z-scored count.

    Attributes
    ----------
    level, contrast : the mean and standard deviation that turn a z-score back into a shape.
    size : the number of profiles.
    """

    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    level: float
    contrast: float
    size: int


def split_points(shapes: Profiles, centre: np.ndarray, spread: np.ndarray, seed: int) -> Points:
    """Share out the measured points at random. With very few, a point serves in several parts."""
    x = point_inputs(shapes.state.to_numpy(dtype=float), shapes.z, centre, spread)
    level, contrast = np.nanmean(shapes.values), max(np.nanstd(shapes.values), 1e-6)
    table = np.column_stack([x, ((shapes.values - level) / contrast).ravel()])
    table = np.random.default_rng(seed).permutation(table[np.isfinite(table[:, -1])])
    first, second = np.round(np.cumsum([TEST_SHARE, VALIDATION_SHARE]) * len(table)).astype(int)
    return Points(
        training=table[second:],
        validation=table[first : max(second, first + 1)],
        test=table[: max(first, 1)],
        level=float(level),
        contrast=float(contrast),
        size=len(shapes),
    )


def fit_paper_networks(task: Task, tuner: Tuner, draws: np.ndarray) -> Fits:
    """Fit the paper's method with its clusters, and without."""
    shapes, grid, clusters = task.curves, task.grid, task.clusters
    centre, spread = input_scales(shapes, grid)
    # An assembly's first entry is all of it. Its clusters follow, if it has several.
    points = [
        [
            split_points(shapes.select(rows), centre, spread, tuner.seed)
            for rows in [np.concatenate(parts), *(parts if len(parts) > 1 else [])]
        ]
        for parts in clusters
    ]
    largest = max((own[0] for own in points), key=lambda one: len(one.training))

    def train(group: list[Points], design: Design, seed: int) -> list[Network]:
        data = [
            [
                *_repeated(one.training, largest.training),
                *_repeated(one.validation, largest.validation),
            ]
            for one in group
        ]
        return SCHEDULE.train(design, data, 1, seed)

    def validation_error(group: list[Points], design: Design, rung: int, seed: int) -> float:
        order = np.random.default_rng(seed).permutation(max(len(group), RUNGS))
        sample = [group[index % len(group)] for index in order[rung::RUNGS][: SCHEDULE.stack]]
        trained = zip(train(sample, design, seed + rung), sample, strict=True)
        return float(np.mean([_error(network, one.validation) for network, one in trained]))

    tuned_on = {name: own[1:] or own for name, own in zip(shapes.assemblies, points, strict=True)}
    designs = tuner.assemblies(SPACE, validation_error, tuned_on)
    fitted: list[list[PointNetwork]] = [[] for _ in points]
    for design, owners, group in by_design(designs, points):
        networks = train(group, design, tuner.seed)
        for owner, one, network in zip(owners, group, networks, strict=True):
            fitted[owner].append(
                PointNetwork(
                    network=rescaled(network, np.array([one.level]), one.contrast),
                    dropout=design.dropout,
                    size=one.size,
                    test_error=_error(network, one.test),
                )
            )
    split, whole = [own[1:] or own for own in fitted], [own[:1] for own in fitted]
    clustered = PaperNetworks(centre=centre, spread=spread, clusters=split, draws=draws)
    return Fits(
        RegressorFit(clustered), RegressorFit(clustered.model_copy(update={"clusters": whole}))
    )


def _repeated(part: np.ndarray, like: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inputs and targets, repeated to the length of `like`."""
    table = np.resize(part, like.shape)
    return table[:, :-1], table[:, -1:]


def _error(network: Network, part: np.ndarray) -> float:
    return float(np.sqrt(np.mean((network(part[:, :-1]) - part[:, -1:]) ** 2)))
