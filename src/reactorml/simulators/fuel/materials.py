"""Properties of fresh UO2, Zircaloy and helium, in SI units with temperatures in kelvin.

The correlations are those of FRAPCON and OFFBEAT, without their burnup terms;
docs/fuel-rod.md gives the source of each.
"""

import numpy as np

ROOM_TEMPERATURE = 293.15
DENSITY = 0.955  # of theoretical
FUEL_MELTING = 3113.15
CLAD_LIMIT = 1073.0  # where the alpha phase, and with it the clad's correlations, ends
CLAD_EMISSIVITY = 0.808642
CLAD_HARDNESS = 680e6
CLAD_POISSON_RATIO = 0.3
HELIUM_MOLAR_MASS = 4.0026  # g/mol, as the jump distance's constant wants it

_BOLTZMANN = 1.380649e-23
_POROSITY_FACTOR = 1.0789 * DENSITY / (1 + 0.5 * (1 - DENSITY))
_A, _B, _C, _D = 0.0452, 2.46e-4, 3.5e9, 16361.0


def fuel_conductivity(t: np.ndarray) -> np.ndarray:
    """Modified NFI conductivity, W/(m K): a phonon term and an electronic one."""
    return _POROSITY_FACTOR * (1 / (_A + _B * t) + _C * np.exp(-_D / t) / t**2)


def conductivity_integral(t: np.ndarray) -> np.ndarray:
    """An antiderivative of `fuel_conductivity`, W/m."""
    return _POROSITY_FACTOR * (np.log(_A + _B * t) / _B + _C / _D * np.exp(-_D / t))


# Far past melting, so that the solver's trial temperatures and molten cases have an answer.
HOTTEST = 10_000.0
_GRID = np.geomspace(500, HOTTEST, 1024)
_GRID_INTEGRAL = conductivity_integral(_GRID)


def fuel_temperature(integral: np.ndarray) -> np.ndarray:
    """The inverse of `conductivity_integral` to 1e-8 K, from 500 K; it stops at `HOTTEST`."""
    guess = np.interp(integral, _GRID_INTEGRAL, _GRID)
    step = (integral - conductivity_integral(guess)) / fuel_conductivity(guess)
    return np.minimum(guess + step, HOTTEST)


def fuel_strain(t: np.ndarray) -> np.ndarray:
    """Linear thermal strain of the pellet since room temperature."""
    return 9.8e-6 * (t - ROOM_TEMPERATURE) + 0.316 * np.exp(-1.32e-19 / _BOLTZMANN / t)


def fuel_emissivity(t: np.ndarray) -> np.ndarray:
    """Emissivity of the pellet's surface."""
    return 0.78557 + 1.5263e-5 * t


def clad_conductivity(t: np.ndarray) -> np.ndarray:
    """Conductivity of Zircaloy, W/(m K)."""
    return 7.511 + t * (2.088e-2 + t * (-1.45e-5 + t * 7.668e-9))


def clad_strain(t: np.ndarray) -> np.ndarray:
    """Diametral thermal strain of the clad since room temperature."""
    return 6.721e-6 * (t - ROOM_TEMPERATURE)


def clad_modulus(t: np.ndarray) -> np.ndarray:
    """Young's modulus of fresh Zircaloy, Pa."""
    return 1.088e11 - 5.475e7 * np.minimum(t, CLAD_LIMIT)


def helium_conductivity(t: np.ndarray) -> np.ndarray:
    """Conductivity of helium, W/(m K)."""
    return 2.531e-3 * t**0.7146


def helium_accommodation(t: np.ndarray) -> np.ndarray:
    """Thermal accommodation coefficient of helium."""
    return 0.425 - 2.3e-4 * np.minimum(t, 1300)
