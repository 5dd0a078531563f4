"""Markov chains, and whether they have converged (Vehtari et al. 2021, Bayesian Analysis 16)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

MAX_R_HAT, CLEAR_R_HAT = 1.02, 1.06
MAX_DIVERGENT_SHARE = 0.01
MAX_VALUES = 40_000_000
"""Of the draws kept: 320 MB."""
FIRST_DRAWS = 100


@dataclass(frozen=True)
class Chains:
    """Draws after warm-up, shape (n_draws, n_chains, d), with diagnostics of shape (d,).

    `evaluations` counts the points at which the residuals were computed, warm-up included.
    `problem` is a sentence on why the draws cannot be trusted, and is None if they can.
    """

    draws: np.ndarray
    r_hat: np.ndarray
    effective_samples: np.ndarray
    evaluations: int
    problem: str | None


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rank-normalised split R-hat (the larger of bulk and folded) and bulk effective sample size.

    Both have shape (d,), for draws of shape (n_draws, n_chains, d).
    """
    half = len(draws) // 2
    r_hat, effective = np.empty((2, draws.shape[2]))
    quantiles = _half_rank_quantiles(2 * half * draws.shape[1])
    for column in range(draws.shape[2]):
        split = np.concatenate([draws[:half, :, column].T, draws[-half:, :, column].T])
        bulk = _normal_scores(split, quantiles)
        folded = _normal_scores(np.abs(split - np.median(split)), quantiles)
        r_hat[column] = max(_r_hat(bulk), _r_hat(folded))
        effective[column] = _effective_size(bulk)
    return r_hat, effective


def judge(draws: np.ndarray, wanted: int, evaluations: int, divergences: int = 0) -> Chains:
    """Diagnose the draws against the `wanted` number of effective samples."""
    r_hat, effective = diagnose(draws)
    steps = draws.shape[0] * draws.shape[1]
    problem = None
    if r_hat.max() > MAX_R_HAT:
        problem = (
            f"The chains disagree (R-hat is {r_hat.max():.3f}, above {MAX_R_HAT}), "
            "as when separate sets of parameters fit the measurements."
        )
    elif divergences > MAX_DIVERGENT_SHARE * steps:
        problem = f"{divergences:,} of {steps:,} steps diverged, so a region may have been missed."
    elif effective.min() < wanted:
        problem = f"The chains reached {effective.min():,.0f} of {wanted:,} effective samples."
    return Chains(draws, r_hat, effective, evaluations, problem)


def draw_until_converged(
    advance: Callable[[int], tuple[np.ndarray, int, int]],
    wanted: int,
    max_draws: int,
    patient: bool = True,
) -> Chains:
    """Lengthen the chains until they pass, or clearly will not within `max_draws` each.

    `advance(n)` returns about n further draws, and the totals of evaluations and divergences.
    Unless `patient`, chains that clearly disagree are given up at once.
    """
    draws, *counts = advance(FIRST_DRAWS)
    max_draws = min(max_draws, MAX_VALUES // draws[0].size)
    while True:
        chains = judge(draws, wanted, *counts)
        # In chains that mix, both the excess of R-hat and 1 / effective size fall as 1 / length.
        shortfall = max(
            wanted / chains.effective_samples.min(), (chains.r_hat.max() - 1) / (MAX_R_HAT - 1)
        )
        hopeless = len(draws) >= max_draws / 8 and shortfall * len(draws) > 4 * max_draws
        hopeless |= not patient and chains.r_hat.max() > CLEAR_R_HAT
        if shortfall <= 1 or hopeless or len(draws) >= max_draws:
            return chains
        length = min(math.ceil(len(draws) * min(1.1 * shortfall, 3)), max_draws)
        more, *counts = advance(length - len(draws))
        draws = np.concatenate([draws, more])


def _half_rank_quantiles(size: int) -> np.ndarray:
    """Blom's normal scores of the ranks 1, 1.5, 2, ... size."""
    return ndtri((np.arange(2, 2 * size + 1) / 2 - 3 / 8) / (size + 1 / 4))


def _normal_scores(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """Ties, which every rejected move makes, share their average rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return quantiles[2 * np.cumsum(counts) - counts - 1][index].reshape(values.shape)


def _variances(chains: np.ndarray) -> tuple[float, float]:
    """Within chains of shape (n_chains, n_draws), and over all of them."""
    within = chains.var(axis=1, ddof=1).mean()
    return within, within * (1 - 1 / chains.shape[1]) + chains.mean(axis=1).var(ddof=1)


def _r_hat(chains: np.ndarray) -> float:
    within, pooled = _variances(chains)
    return math.sqrt(pooled / within) if within > 1e-20 else math.inf


def _effective_size(chains: np.ndarray) -> float:
    """By Geyer's initial monotone sequence of autocorrelations."""
    length = chains.shape[1]
    within, pooled = _variances(chains)
    if within <= 1e-20:
        return 1.0
    padded = next_fast_len(2 * length, real=True)
    power = np.abs(rfft(chains - chains.mean(axis=1, keepdims=True), padded)) ** 2
    covariance = irfft(power.mean(axis=0), padded)[:length] / length
    correlation = 1 - (within - covariance) / pooled
    correlation[0] = 1
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(pairs).clip(min=0).sum() - 1
    return chains.size / max(time, 1 / math.log10(chains.size))
