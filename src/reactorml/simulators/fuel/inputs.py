"""The rod model's 16 inputs, in SI units, and the priors of the fuel paper's Table 1."""

from typing import Any, NamedTuple

import numpy as np


class Rods(NamedTuple):
    """Cases, an array of shape (n,) an input. Inputs without a unit multiply a correlation."""

    volume_power: np.ndarray  # W/m3
    fuel_conductivity: np.ndarray
    fuel_emissivity: np.ndarray
    fuel_expansion: np.ndarray
    fuel_relocation: np.ndarray
    clad_conductivity: np.ndarray
    clad_emissivity: np.ndarray
    clad_expansion: np.ndarray
    fuel_roughness: np.ndarray  # m
    clad_roughness: np.ndarray  # m
    gas_conductance: np.ndarray
    contact_conductance: np.ndarray
    inner_radius: np.ndarray  # m, of the pellet's hole
    outer_radius: np.ndarray  # m, of the pellet
    gap_width: np.ndarray  # m, radial and cold
    clad_width: np.ndarray  # m


UNITS = {
    "volume_power": "W/m3",
    **{name: "m" for name in Rods._fields if name.endswith(("roughness", "radius", "width"))},
}

# Mean, distribution, then the width in percent for training and for assimilation.
_TABLE_1: dict[str, tuple[float, str, float, float | None]] = {
    "volume_power": (300e6, "uniform", 33, None),
    "fuel_conductivity": (1.0, "normal", 10, 10),
    "fuel_emissivity": (1.0, "normal", 3, 3),
    "fuel_expansion": (1.0, "normal", 7.5, 7.5),
    "fuel_relocation": (1.0, "uniform", 100, 5),
    "clad_conductivity": (1.0, "uniform", 2.5, 2.5),
    "clad_emissivity": (1.0, "uniform", 5, 5),
    "clad_expansion": (1.0, "normal", 15, 15),
    "fuel_roughness": (2.2e-6, "normal", 12.5, 12.5),
    "clad_roughness": (5e-7, "normal", 15, 15),
    "gas_conductance": (1.0, "uniform", 10, 10),
    "contact_conductance": (1.0, "uniform", 50, 50),
    "inner_radius": (0.875e-3, "uniform", 20, None),
    "outer_radius": (5.264e-3, "uniform", 20, None),
    "gap_width": (0.1905e-3, "uniform", 60, None),
    "clad_width": (0.94e-3, "uniform", 20, None),
}


def _prior(mean: float, distribution: str, percent: float) -> dict[str, Any]:
    """A uniform's width is a half range, a normal's a standard deviation with a cut at two."""

    def share(part: float) -> float:
        # Rounded, so that the same number typed in a priors file gives the same samples.
        return float(f"{mean * part / 100:.12g}")

    if distribution == "normal":
        return {"distribution": "normal", "mean": mean, "std": share(percent), "truncate": 2}
    return {"distribution": "uniform", "low": share(100 - percent), "high": share(100 + percent)}


DEFAULTS = {name: row[0] for name, row in _TABLE_1.items()}
TRAINING_PRIORS = {name: _prior(*row[:3]) for name, row in _TABLE_1.items()}
# Power, pellet radius and gap differ between the rods, so they come with each measurement.
ASSIMILATION_PRIORS: dict[str, Any] = {
    name: _prior(mean, distribution, percent)
    for name, (mean, distribution, _, percent) in _TABLE_1.items()
    if percent is not None
} | {name: DEFAULTS[name] for name in ("inner_radius", "clad_width")}

_MAY_BE_ZERO = {
    "volume_power",
    "fuel_expansion",
    "fuel_relocation",
    "clad_expansion",
    "contact_conductance",
    "inner_radius",
    "gap_width",
}


def broken_rules(rods: Rods) -> list[tuple[str, str, np.ndarray]]:
    """What makes a rod impossible: the input, its rule, and the cases that break it, shape (n,)."""
    rules = []
    for name, values in rods._asdict().items():
        rules.append((name, "a number", ~np.isfinite(values)))
        if name in _MAY_BE_ZERO:
            rules.append((name, "zero or more", values < 0))
        else:
            rules.append((name, "above zero", values <= 0))
    # No rod comes near these sizes, and any length typed in millimetres or microns passes them.
    for name in ("outer_radius", "gap_width", "clad_width"):
        limit = 0.1 if name == "outer_radius" else 0.01
        rules.append((name, f"in metres, and below {limit}", getattr(rods, name) >= limit))
    for name in ("fuel_roughness", "clad_roughness"):
        rules.append((name, "in metres, and below 0.0001", getattr(rods, name) >= 1e-4))
    rules.append(("inner_radius", "below outer_radius", rods.inner_radius >= rods.outer_radius))
    return rules
