"""Seeded problems with two modes, whose weights are known by quadrature."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from reactorml.api.uq import assimilate

NORMAL = {"distribution": "normal", "mean": 0, "std": 1}


@dataclass(frozen=True)
class TwoModes:
    """Two values of u explain the sharp measurement y, and a vague one of u itself weighs them.

    u is a rotated and bent combination of standard normal parameters, less `offset`, so that one
    mode lies far out in the prior. `skew` makes one mode narrower than the other.
    """

    rotation: np.ndarray
    offset: float
    bend: float
    skew: float
    noise: float
    tilt: float

    @classmethod
    def seeded(cls, seed: int) -> TwoModes:
        rng = np.random.default_rng(seed)
        rotation = stats.ortho_group.rvs(rng.choice([2, 3, 5, 8]), random_state=rng)
        offset, bend, skew = rng.uniform(0, 2.5), rng.choice([0, 0.15]), rng.uniform(-0.6, 0.6)
        # About what makes up for the prior, so that neither mode is negligible.
        tilt = -offset + rng.uniform(-0.5, 0.5)
        return cls(rotation, offset, bend, skew, 10 ** rng.uniform(-2.5, -1), tilt)

    def u(self, g: np.ndarray) -> np.ndarray:
        a, b = (g @ self.rotation)[:, :2].T
        return a + self.bend * b**2 + self.offset

    def y(self, u: np.ndarray) -> np.ndarray:
        return (u**2 - 4) * (1 + self.skew * np.tanh(u))

    def exact_weight(self) -> float:
        """Of the mode at u = -2."""
        u = np.add.outer([-2, 2], np.linspace(-0.5, 0.5, 4001)).ravel()
        b = np.linspace(-6, 6, 121)
        prior = stats.norm.pdf(u[:, None] - self.offset - self.bend * b**2) @ stats.norm.pdf(b)
        density = prior * stats.norm.pdf(self.y(u) / self.noise) * stats.norm.pdf(u - self.tilt)
        return density[u < 0].sum() / density.sum()

    def found_weight(self, seed: int = 0) -> float:
        names = [f"g{number}" for number in range(len(self.rotation))]

        def code(cases: pd.DataFrame) -> dict[str, np.ndarray]:
            u = self.u(cases.to_numpy())
            return {"y": self.y(u), "z": u}

        priors = dict.fromkeys(names, NORMAL)
        measured = pd.DataFrame([{"y": 0, "y_std": self.noise, "z": self.tilt, "z_std": 1}])
        samples = assimilate(code, priors, measured, random_state=seed, n_jobs=1).samples
        return samples["weight"][samples["z[1]"] < 0].sum()
