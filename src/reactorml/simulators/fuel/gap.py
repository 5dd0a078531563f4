"""The gap between pellet and clad: what narrows it, and how heat crosses it. SI units."""

from typing import Literal

import numpy as np

from reactorml.simulators.fuel import materials

Relocation = Literal["continuous", "published"]

BURNUP = 0.02  # MWd/kgHM, at the end of the first ramp
_STEFAN_BOLTZMANN = 5.670374419e-8


def relocated_fraction(linear_power: np.ndarray, form: Relocation) -> np.ndarray:
    """The share of the cold gap that the cracked pellet takes up, by FRAPCON-3.4's formula.

    As published it jumps at 20 and 40 kW/m. The continuous form joins its two plateaus with a
    straight line between those powers.
    """
    power, burnt = linear_power / 1e3, min(BURNUP / 5, 1)
    low, high = 0.30 + 0.10 * burnt, 0.32 + 0.18 * burnt
    if form == "continuous":
        return np.interp(power, [20, 40], [low, high])
    rise = (power - 20) / 400
    return np.select([power <= 20, power <= 40], [low, 0.28 + rise + (0.12 + rise) * burnt], high)


def contact_pressure(
    gap: np.ndarray, bore: np.ndarray, wall: np.ndarray, clad_temperature: np.ndarray
) -> np.ndarray:
    """Pressure, Pa, of a rigid pellet on an elastic tube of radius `bore` (Lame); 0 if apart."""
    outer = bore + wall
    compliance = (outer**2 + bore**2) / (wall * (outer + bore)) + materials.CLAD_POISSON_RATIO
    return np.maximum(-gap, 0) * materials.clad_modulus(clad_temperature) / (bore * compliance)


def gas_conductance(
    gap: np.ndarray,
    roughness: np.ndarray,
    temperature: np.ndarray,
    gas_pressure: float,
    contact: np.ndarray,
) -> np.ndarray:
    """Conductance of the helium, W/(m2 K). `roughness` is the sum of both walls'."""
    conductivity = materials.helium_conductivity(temperature)
    jump = (
        0.0137
        * conductivity
        * np.sqrt(temperature * materials.HELIUM_MOLAR_MASS)
        / (gas_pressure * materials.helium_accommodation(temperature))
    )
    flattened = roughness * np.exp(-1.25e-3 * contact / 9.8e4)
    return conductivity / (np.maximum(np.maximum(gap, 0) + flattened - 1.397e-6, 0) + 1.8 * jump)


def radiation_conductance(
    fuel: np.ndarray, clad: np.ndarray, fuel_emissivity: np.ndarray, clad_emissivity: np.ndarray
) -> np.ndarray:
    """Conductance, W/(m2 K), between grey walls at the temperatures `fuel` and `clad`."""
    resistance = 1 / np.minimum(fuel_emissivity, 1) + 1 / np.minimum(clad_emissivity, 1) - 1
    return _STEFAN_BOLTZMANN * (fuel + clad) * (fuel**2 + clad**2) / resistance


def contact_conductance(
    pressure: np.ndarray,
    fuel_conductivity: np.ndarray,
    clad_conductivity: np.ndarray,
    fuel_roughness: np.ndarray,
    clad_roughness: np.ndarray,
) -> np.ndarray:
    """Conductance through the touching asperities, W/(m2 K)."""
    x = pressure / materials.CLAD_HARDNESS
    # The published four ranges of x, which meet to within the rounding of their constants.
    load = np.maximum(np.minimum(np.sqrt(x), 0.003), x * np.minimum(x / 0.003, 2.9))
    conductivity = 2 / (1 / fuel_conductivity + 1 / clad_conductivity)
    spacing = np.exp(5.738 - 0.528 * np.log(3.937e7 * (fuel_roughness + clad_roughness) / 2))
    return 0.4166 * conductivity * load / (np.hypot(fuel_roughness, clad_roughness) * spacing)
