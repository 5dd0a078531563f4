"""Importance sampling of an event whose regions are known, in standard normal coordinates.

The proposal is a mixture of normals with the prior's own variance, so its tails are never too
light. It gives a rare event's probability to about 1% from 50,000 points.
"""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp

MOST_CENTRES = 16
POINTS_A_CENTRE = 10
"""For each dimension. A centre's noise multiplies the variance by e^(dimensions / points)."""
REACH = 6.5
"""In standard deviations, beyond which lies less than 1e-10."""


def importance_sample(
    inside: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Points (size, d) around samples of an event, `inside` (n, d), and their weights (size,).

    The mean of `weights * happens(points)` is an unbiased estimate of any event's probability,
    and those terms are independent, so their spread gives its error.
    """
    distinct, d = np.unique(inside, axis=0), inside.shape[1]
    count = int(np.clip(len(distinct) // (POINTS_A_CENTRE * d), 1, MOST_CENTRES))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centres, labels = kmeans2(distinct, count, minit="++", rng=rng)
    # The root gives a region of few samples enough points to be measured.
    shares = np.sqrt(np.bincount(labels, minlength=count))
    shares /= shares.sum()
    g = centres[rng.choice(count, size, p=shares)] + rng.standard_normal((size, d))
    log_ratios = g @ centres.T - np.sum(centres**2, axis=1) / 2
    return g, np.exp(-logsumexp(log_ratios, axis=1, b=shares))


def sample_along_axes(d: int, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As `importance_sample`, with one coordinate of each point anywhere within reach."""
    g = rng.standard_normal((size, d))
    g[np.arange(size), rng.integers(d, size=size)] = rng.uniform(-REACH, REACH, size)
    return g, 2 * REACH / np.sqrt(2 * np.pi) / np.exp(g * g / 2).mean(axis=1)
