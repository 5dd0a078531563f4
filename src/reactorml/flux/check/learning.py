"""Learning an inspector from a history, and finding the faulty scans in that history."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reactorml.flux.bands.mixture import LEVEL, NORMAL_QUANTILE, Mixture
from reactorml.flux.check.covariances import fit_covariances
from reactorml.flux.check.diagnosis import MIN_POINTS, Diagnosis, Limits, diagnose
from reactorml.flux.check.inspector import Inspector
from reactorml.flux.check.kriging import Hint
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.spread import Expectation, Spread, fit_spread, root
from reactorml.flux.check.wire import OFFSET, Wire
from reactorml.flux.scans.grid import onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.parallel import on_threads

CORE_MARGIN = 2.0
PROFILES_FOR_LIMITS = 600


@dataclass(frozen=True)
class History:
    """An inspector, and the training wires as it sees each of them from the other cycles."""

    inspector: Inspector
    wires: list[Wire]
    expectations: list[Expectation]


def learn_inspector(
    shapes: Profiles, grid: np.ndarray, held_out: list[Mixture], jobs: int | None = 1
) -> History:
    """Learn from each of `shapes.assemblies`' profiles, as predicted without their cycle."""
    wires, variances = _wires(shapes, grid, held_out)
    cycle = pd.factorize(shapes.cycle)[0]
    assembly = np.array([wire.assembly for wire in wires])
    departures = np.array([wire.departure(wire.prior)[1] for wire in wires])
    blind = np.array([wire.probability @ wire.prior for wire in wires]) + OFFSET
    weight, states = blind.mean(axis=0), shapes.state.groupby(cycle).median().to_numpy(dtype=float)
    logarithms = np.log(blind * np.maximum(1 + departures, 0.1))
    covariances = fit_covariances(cycle, assembly, states, departures, logarithms, weight)

    def from_other_wires(number: int) -> Hint:
        rows, kriging = cycle == number, covariances.at(states[number], without=number)
        return kriging.hint(assembly[rows], departures[rows], assembly[rows])

    hints, level, shared = np.empty(departures.shape), np.empty(len(wires)), []
    roughness = np.empty(len(wires))
    tasks = [partial(from_other_wires, number) for number in range(cycle.max() + 1)]
    for number, hint in enumerate(on_threads(tasks, jobs)):
        rows = cycle == number
        hints[rows], level[rows], roughness[rows] = hint.departure, hint.variance, hint.roughness
        shared.append(core_nrmse(departures[rows], weight))
    expected = [wire.expected(hint) for wire, hint in zip(wires, hints, strict=True)]
    spread, expectations, band = learn_spread(wires, expected, level, np.ones(len(wires), bool))
    expectations = [each.roughened(r) for each, r in zip(expectations, roughness, strict=True)]

    sample = np.unique(np.linspace(0, len(wires) - 1, PROFILES_FOR_LIMITS).astype(int))
    inspector = Inspector(
        covariances=covariances,
        spread=spread,
        limits=learn_limits([wires[row] for row in sample], [expectations[row] for row in sample]),
        band=band,
        usual_variance=float(np.median(variances)) + 1e-12,
        core_limit=CORE_MARGIN * float(np.quantile(shared, 0.75)),
    )
    return History(inspector, wires, expectations)


def core_nrmse(departures: np.ndarray, weight: np.ndarray) -> float:
    """The size, in percent of the mean, of what a cycle's departures (N, n) have in common."""
    return float(100 * np.sqrt(np.mean((np.median(departures, axis=0) * weight) ** 2)))


def learn_spread(
    wires: list[Wire], expected: list[np.ndarray], level: np.ndarray, sound: np.ndarray
) -> tuple[Spread, list[Expectation], float]:
    """The spread of wires about their expected shapes, each one's distribution, and the band."""
    errors = np.empty((len(wires), len(wires[0].grid)))
    seen = np.empty(errors.shape, dtype=bool)
    for row, (wire, shapes) in enumerate(zip(wires, expected, strict=True)):
        cluster, departure = wire.departure(shapes)
        errors[row] = departure * (shapes[cluster] + OFFSET) / root(shapes[cluster])
        seen[row] = np.interp(wire.grid, wire.z, wire.plausible) > 0.5
    assembly = np.array([wire.assembly for wire in wires])
    spread, own = fit_spread(errors, assembly, level, sound)
    expectations = [
        spread.around(*parts) for parts in zip(expected, assembly, level, own, strict=True)
    ]
    std = np.sqrt([np.sum(each.modes**2, axis=1) + each.noise for each in expectations])
    band = np.quantile(np.abs(errors / std)[seen & sound[:, None]], LEVEL) / NORMAL_QUANTILE
    return spread, expectations, max(float(band), 0.5)


def learn_limits(wires: list[Wire], expectations: list[Expectation]) -> Limits:
    """The thresholds that suit these wires, most of which are sound."""
    found = [d for d in diagnose_all(wires, expectations, Limits(), CheckSettings()) if d]
    return Limits.learn(found) if found else Limits()


def diagnose_all(
    wires: list[Wire], expectations: list[Expectation], limits: Limits, settings: CheckSettings
) -> list[Diagnosis | None]:
    """Each wire's diagnosis, or None where it has too few points for one."""
    return [
        diagnose(wire, expectation, limits, settings) if has_enough(wire.values) else None
        for wire, expectation in zip(wires, expectations, strict=True)
    ]


def has_enough(values: np.ndarray) -> bool:
    """Whether a wire has enough live points to be judged."""
    return bool(np.sum(values > 0) >= 2 * MIN_POINTS and np.nansum(values) > 0)


def _wires(
    shapes: Profiles, grid: np.ndarray, held_out: list[Mixture]
) -> tuple[list[Wire], np.ndarray]:
    wires, variances = {}, np.empty(len(shapes))
    for assembly, (name, mixture) in enumerate(zip(shapes.assemblies, held_out, strict=True)):
        rows = np.flatnonzero(shapes.assembly == name)
        variances[rows] = mixture.model_variance.mean(axis=(0, 2))
        for row, means in zip(rows.tolist(), mixture.means.swapaxes(0, 1), strict=True):
            prior = np.array([np.interp(grid, shapes.z[row], mean) for mean in means])
            wires[row] = make_wire(shapes, row, assembly, grid, prior, mixture.probability)
    return [wires[row] for row in range(len(shapes))], variances


def make_wire(
    profiles: Profiles,
    row: int,
    assembly: int,
    grid: np.ndarray,
    prior: np.ndarray,
    probability: np.ndarray,
    span: tuple[float, float] | None = None,
) -> Wire:
    """A row as a wire: its own points within `span`, and the grid's nodes where it has a gap."""
    z, values = profiles.z[row], profiles.values[row]
    noise = None if profiles.noise is None else profiles.noise[row]
    bottom, top = span or (grid[0], grid[-1])
    step = np.ptp(grid) / (len(grid) - 1)
    if np.array_equal(z, grid):
        keep = (z >= bottom) & (z <= top) if span else slice(None)
    else:
        measured = np.isfinite(values) & (z >= bottom - step / 4) & (z <= top + step / 4)
        lacking = (grid >= bottom) & (grid <= top)
        if measured.sum() > 1:
            reach = max(step, np.median(np.diff(z[measured])))
            lacking &= np.isnan(onto_grid(z[None, measured], values[None, measured], grid)[0])
            lacking &= np.abs(grid[:, None] - z[measured]).min(axis=1) > 0.75 * reach
        gaps = np.full(lacking.sum(), np.nan)
        z, values = np.append(z[measured], grid[lacking]), np.append(values[measured], gaps)
        noise = None if noise is None else np.append(noise[measured], gaps)
        keep = np.unique(z, return_index=True)[1]
    noise = None if noise is None else noise[keep]
    return Wire(assembly, z[keep], values[keep], noise, grid, np.maximum(prior, 1e-6), probability)
