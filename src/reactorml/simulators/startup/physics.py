"""A pressurised-water core from shut-down to heat-up, and its source-range channels, at 1 Hz.

The delayed-neutron data are Keepin's for thermal fission of U-235. The rest is illustrative.
"""

import numpy as np
from scipy.signal import lfilter

from reactorml.simulators.startup.operators import Procedure

DECAY = np.array([0.0124, 0.0305, 0.111, 0.301, 1.14, 3.01])  # 1/s
DELAYED = 650 * np.array([0.033, 0.219, 0.196, 0.395, 0.115, 0.042])  # pcm
SOURCE = 3e-5  # pcm: a subcritical core settles at the power SOURCE / -reactivity
ROD_WORTH = 3.0  # pcm per second of withdrawal
EXCESS = 25.0  # pcm above critical, at the end of the approach
POWER_DEFECT = 2000.0  # pcm at full power
TEMPERATURE_DEFECT = 6.0  # pcm/K
COLD = 60.0  # degrees Celsius
HEATING = 1.0  # K/s at full power
COOLING = 5e-5  # 1/s

METER_LAG = 4.0  # s, of each of the rate meter's two filters
EFFICIENCY = (3e10, 8e10)  # counts per second at full power
# Detector 2 stands beside the rod groups, and shares a cabinet with the shut-down logic.
COUPLING = (0.18, 1.0)
SPIKES_PER_HOUR = 0.4


def point_kinetics(rods: np.ndarray, feedback: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Power (share of full) and coolant temperature [C], from equilibrium with the source.

    `rods` is the cold core's reactivity [pcm], shape (n_seconds, n_startups), negative at first.
    Prompt neutrons follow at once (the prompt-jump approximation).
    """
    power, temperature = np.empty_like(rods), np.empty_like(rods)
    level, heat = SOURCE / -rods[0], np.zeros(rods.shape[1])
    kept = np.exp(-DECAY)[:, None]
    born = DELAYED[:, None] * (1 - kept)
    emission = DELAYED[:, None] * level
    delayed = DELAYED.sum()
    for second, reactivity in enumerate(rods):
        if feedback:
            reactivity = reactivity - POWER_DEFECT * level - TEMPERATURE_DEFECT * heat
        # The precursors gain by the mean of the power before and after, which is solved for.
        emission = emission * kept + born * (level / 2)
        level = (emission.sum(axis=0) + SOURCE) / (delayed - born.sum() / 2 - reactivity)
        emission += born * (level / 2)
        heat += HEATING * level - COOLING * heat
        power[second], temperature[second] = level, heat
    return power, COLD + temperature


def rod_reactivity(procedure: Procedure) -> np.ndarray:
    """The cold core's reactivity [pcm], second by second."""
    withdrawn = ROD_WORTH * np.cumsum(procedure.withdrawing.sum(axis=0))
    return withdrawn - withdrawn[procedure.critical] + EXCESS


def lagged(values: np.ndarray, lag: float) -> np.ndarray:
    """`values` through a first-order lag of `lag` seconds, which starts settled."""
    kept = np.exp(-1 / lag)
    return values[0] + lfilter([1 - kept], [1, -kept], values - values[0])


def local_disturbance(procedure: Procedure, rng: np.random.Generator) -> np.ndarray:
    """The logarithm of the factor by which a fully coupled channel departs from the core's power.

    Closing the shut-down signal upsets the channel, the more so while the flux is still settling
    from recent withdrawals. So does a group that leaves its lower limit while the flux is still
    tilted by another's movement.
    """
    moving = procedure.withdrawing
    seconds = np.arange(moving.shape[1])
    steps = np.flatnonzero(np.diff(moving.any(axis=0).astype(int)) > 0)
    recent = np.exp((steps[steps < procedure.closing] - procedure.closing) / 120).sum()
    upset = 1 / (1 + np.exp(-2.5 * (recent - 1.6) + rng.normal()))
    total = _transient(seconds - procedure.closing - rng.uniform(2, 4), 0.45 * upset, 60, rng)
    for group in (1, 2):
        leaves = int(moving[group].argmax())
        idle = leaves - np.flatnonzero(moving[group - 1, :leaves])[-1]
        total += _transient(
            seconds - leaves - rng.uniform(1, 3), 0.5 * np.exp(-idle / 50), 600, rng
        )
    return total


def source_range(
    power: np.ndarray, disturbance: np.ndarray, detector: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The count rate [1/s] of detector 0 or 1, and its start-up rate [decades per minute]."""
    seconds = np.arange(len(power))
    gain = COUPLING[detector] * rng.lognormal(0, 0.6 * (1 - COUPLING[detector])) * disturbance
    gain += rng.normal(0, 0.015, len(power))
    for time in rng.uniform(0, len(power), rng.poisson(SPIKES_PER_HOUR * len(power) / 3600)):
        gain += _transient(seconds - time, 0.35, 20, rng)
    counts = rng.poisson(EFFICIENCY[detector] * power * np.exp(gain)).astype(float)
    level = np.log10(np.maximum(counts, 1))
    # The meter was running before the log starts, so it does not begin at one noisy count.
    level[0] = np.log10(EFFICIENCY[detector] * power[0])
    level = lagged(lagged(level, METER_LAG), METER_LAG)
    return counts, 60 * np.diff(level, prepend=level[0])


def _transient(
    since: np.ndarray, size: float, recovery: float, rng: np.random.Generator
) -> np.ndarray:
    since = np.maximum(since, 0)
    return size * rng.lognormal(0, 0.15) * -np.expm1(-since / 1.5) * np.exp(-since / recovery)
