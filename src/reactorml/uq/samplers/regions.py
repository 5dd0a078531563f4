"""A posterior with separate modes: each is sampled on its own, and weighed by its evidence."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, logsumexp, softmax
from scipy.stats import chi2, multivariate_t, norm

from reactorml.uq.samplers.chains import Chains
from reactorml.uq.samplers.ensemble import run_chains
from reactorml.uq.samplers.modes import NEGLIGIBLE, Mode, costs_at
from reactorml.uq.samplers.population import Population, Residuals
from reactorml.uq.samplers.transport import Transport, fit_transport
from reactorml.uq.samplers.weighted import resample

MAX_REGIONS = 32
MIN_SIZE, SIZE_PER_DIMENSION = 256, 16
MAX_ROUNDS, STEPS_A_ROUND = 30, 10
GROWN = 0.3
"""A population is grown when five rounds add less to the log determinant of its covariance."""
FREEDOM = 5
BRIDGE_POINTS = 8192
MIN_EFFECTIVE = 200


@dataclass(frozen=True)
class Region:
    """A population that has spread over one mode, and the mode's rough evidence."""

    population: Population
    log_evidence: float


@dataclass(frozen=True)
class WeighedChains:
    """Chains for each region, the regions' shares of the posterior, and what all are worth."""

    chains: list[Chains]
    weights: np.ndarray
    effective_samples: float

    def modes(self) -> list[tuple[float, np.ndarray]]:
        """The weight and some draws (n, d) of each mode. Regions that touch are one mode."""
        parts = [
            own.draws[:: -(-len(own.draws) // 50)].reshape(-1, own.draws.shape[2])
            for own in self.chains
        ]
        bound = chi2.ppf(0.999, parts[0].shape[1])
        touch = [
            [np.mean(np.sum(transport.standardise(g) ** 2, axis=1) < bound) > 0.005 for g in parts]
            for transport in map(fit_transport, parts)
        ]
        labels = connected_components(np.array(touch), directed=False)[1]
        counts = np.array([len(part) for part in parts])
        draws, found = np.concatenate(parts), []
        for label in np.unique(labels):
            weights = np.repeat(self.weights * (labels == label) / counts, counts)
            found.append((float(weights.sum()), draws[resample(weights, BRIDGE_POINTS)]))
        return found


def populate(
    residuals: Residuals, modes: list[Mode], tempered: Population, rng: np.random.Generator
) -> list[Region] | None:
    """A region for each mode that no earlier one reaches; None if there are too many.

    `tempered` came from the prior, and supplies modes that a search by slopes cannot see. If it
    holds the only mode there is, no regions are needed.
    """
    if len(modes) < 2 and all(mode.is_among(tempered.g, residuals) for mode in modes):
        return []
    found: list[Population] = []
    for mode in modes:
        if not any(mode.is_among(own.g, residuals) for own in found):
            if len(found) == MAX_REGIONS:
                return None
            found.append(_spread(residuals, mode, rng))
    d = tempered.g.shape[1]
    while len(found) < MAX_REGIONS:
        radii = [np.sum(own.transport.standardise(tempered.g) ** 2, axis=1) for own in found]
        strays = tempered.g[np.min(radii, axis=0) > 100 + 10 * d]
        if len(strays) < 0.02 * len(tempered.g):
            break
        found.append(_spread(residuals, Mode(strays[0], 10 * np.eye(d), 0.0), rng))
    evidence = [_evidence(residuals, own.g, own.transport, rng)[0] for own in found]
    regions = zip(found, evidence, strict=True)
    return [Region(own, z) for own, z in regions if z > max(evidence) + np.log(NEGLIGIBLE)]


def sample_regions(
    residuals: Residuals, regions: list[Region], wanted: int, rng: np.random.Generator
) -> WeighedChains:
    """Cut the space into a cell for each region, and sample the posterior in each.

    The cells do not overlap, so a mode that two regions reach is still counted once.
    """
    regions = _each_at_home(regions)
    transports = [region.population.transport for region in regions]
    shares = softmax([region.log_evidence for region in regions])
    chains, estimates = [], []
    for cell, (region, share) in enumerate(zip(regions, shares, strict=True)):
        confined = partial(_confined, residuals, transports, cell)
        start = region.population.g[_cells(transports, region.population.g) == cell]
        population = Population(confined, start.shape[1], rng, start)
        population.evaluations += region.population.evaluations + BRIDGE_POINTS
        chains.append(run_chains(population, max(int(1.5 * share * wanted), MIN_EFFECTIVE)))
        if chains[-1].problem:
            return WeighedChains(chains[-1:], np.ones(1), 0.0)
        # A map that was fitted to the very draws that it weighs would flatter them.
        early, late = (
            half.reshape(-1, start.shape[1]) for half in np.array_split(chains[-1].draws, 2)
        )
        log_evidence, variance = _evidence(confined, late, fit_transport(early), rng)
        dependence = len(late) / min(len(late), chains[-1].effective_samples.min() / 2)
        estimates.append((log_evidence, variance @ [1, dependence]))
    log_evidences, variances = np.transpose(estimates)
    weights = softmax(log_evidences)
    within = np.sum(weights**2 / [own.effective_samples.min() for own in chains])
    # As a share of the variance between the modes, this is how far their weights move a mean.
    between = np.max(weights * (1 - weights) * (variances + variances.max()))
    return WeighedChains(chains, weights, float(1 / max(within, between)))


def _spread(residuals: Residuals, mode: Mode, rng: np.random.Generator) -> Population:
    """A population that starts tight around a mode, and grows to its shape."""
    d = len(mode.g)
    offsets = rng.standard_normal((max(MIN_SIZE, SIZE_PER_DIMENSION * d), d))
    offsets = offsets @ np.linalg.inv(mode.whitening)
    allowed = costs_at(residuals, mode.g[None])[0] + d + 5
    astray = np.arange(len(offsets))
    for _ in range(40):
        astray = astray[costs_at(residuals, mode.g + offsets[astray]) > allowed]
        if not len(astray):
            break
        offsets[astray] /= 2
    population = Population(residuals, d, rng, mode.g + offsets)
    sizes = []
    for _ in range(MAX_ROUNDS):
        visited = []
        for _ in range(STEPS_A_ROUND):
            population.step()
            visited.append(population.g)
        samples = np.concatenate(visited[::-3])
        population.adapt(samples)
        # Along a curved ridge it grows by a little in each round, as the moves learn the curve.
        sizes.append(np.linalg.slogdet(np.atleast_2d(np.cov(samples.T)))[1])
        if len(sizes) > 5 and sizes[-1] - sizes[-6] < GROWN:
            break
    return population


def _each_at_home(regions: list[Region]) -> list[Region]:
    """Without those that lie mostly in others' cells, and so repeat them."""
    regions = list(regions)
    while True:
        transports = [region.population.transport for region in regions]
        at_home = [np.mean(_cells(transports, r.population.g) == k) for k, r in enumerate(regions)]
        if min(at_home) >= 0.7:
            return regions
        del regions[int(np.argmin(at_home))]


def _cells(transports: list[Transport], g: np.ndarray) -> np.ndarray:
    return np.argmax([_log_proposal(transport, g) for transport in transports], axis=0)


def _confined(
    residuals: Residuals, transports: list[Transport], cell: int, g: np.ndarray
) -> np.ndarray:
    return np.where((_cells(transports, g) == cell)[:, None], residuals(g), np.nan)


def _log_proposal(transport: Transport, g: np.ndarray) -> np.ndarray:
    """Student's t in the transport's coordinates, less a constant of the dimension."""
    radius = np.sum(transport.standardise(g) ** 2, axis=1)
    return -(FREEDOM + g.shape[1]) / 2 * np.log1p(radius / FREEDOM) - transport.log_volume


def _evidence(
    residuals: Residuals, draws: np.ndarray, transport: Transport, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """A mode's log evidence by bridge sampling (Meng and Wong 1996), from its `draws` (n, d).

    Also the parts of its variance that are due to the proposals, and to independent draws.
    """
    d, kept = draws.shape[1], draws[:: -(-len(draws) // BRIDGE_POINTS)]
    student = multivariate_t(np.zeros(d), df=FREEDOM)
    proposed = transport.restore(student.rvs(len(kept), rng).reshape(-1, d))
    constant = d * norm.logpdf(0) - student.logpdf(np.zeros(d))
    own, other = (
        constant - costs_at(residuals, g) - _log_proposal(transport, g) for g in (kept, proposed)
    )

    def imbalance(z: float) -> float:
        return logsumexp(-np.logaddexp(0, z - other)) - logsumexp(-np.logaddexp(0, own - z))

    if not np.isfinite(other).any():
        return float(np.median(own)), np.ones(2)
    z = brentq(imbalance, own.min() - 1e3, own.max() + 1e3)
    terms = expit(other - z), expit(z - own)
    spreads = np.array([np.var(part) / max(part.mean() ** 2, 1e-300) for part in terms])
    return z, spreads / [len(kept), len(draws)]
