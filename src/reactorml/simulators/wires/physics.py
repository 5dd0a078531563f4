"""Axial neutron flux in a small plate-fuelled core with follower-type control rods.

The fast flux is the fundamental mode of one-group diffusion along the core's height. It is the
source of each position's thermal flux, which diffuses a shorter way and so shows local detail:
reflector peaks, rod shadows and the coupling piece. The constants are typical of a light-water
materials testing reactor, not those of any real one. Lengths are in cm from the bottom of the fuel.
"""

import numpy as np

ACTIVE_HEIGHT = 60.0
STEP = 0.5
MESH = np.arange(-45.0, 85.0, STEP) + STEP / 2

FAST_LENGTH = 7.5  # migration length
BANK_ABSORPTION = 0.07  # of the inserted bank, smeared over the core, relative to fast removal
THERMAL_LENGTH = 1.9  # diffusion length in fuel
WATER_ABSORPTION = 0.38  # thermal, relative to fuel
ABSORBER_ABSORPTION = 4.0
COUPLING_ABSORPTION = 0.5  # aluminium and water
COUPLING_LENGTH = 8.0


def _above(height: np.ndarray | float) -> np.ndarray:
    """The share of each mesh cell that lies above `height`: shape (*height.shape, n_cells)."""
    return np.clip((MESH - np.asarray(height)[..., None]) / STEP + 0.5, 0, 1)


FUEL = _above(0.0) - _above(ACTIVE_HEIGHT)


def diffuse(length: float, absorption: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Solve -length^2 flux'' + absorption flux = source for each row, with no flux outside."""
    from scipy.linalg import solveh_banded

    leakage = (length / STEP) ** 2
    # All rows form one tridiagonal system, uncoupled where one row ends and the next begins.
    bands = np.empty((2, *source.shape))
    bands[0], bands[1] = -leakage, absorption + 2 * leakage
    bands[0, ..., 0] = 0
    return solveh_banded(bands.reshape(2, -1), source.ravel()).reshape(source.shape)


def fast_flux(tip: np.ndarray) -> np.ndarray:
    """The core's fundamental mode for each height of the absorbers' tips, with a peak of 1."""
    absorption = 1 + BANK_ABSORPTION * _above(tip)
    flux = np.ones_like(absorption)
    for _ in range(60):
        flux = diffuse(FAST_LENGTH, absorption, FUEL * flux)
        flux /= flux.max(axis=-1, keepdims=True)
    return flux


def fuel_flux(fast: np.ndarray, tip: np.ndarray, shadow: float) -> np.ndarray:
    """Thermal flux in a fuel assembly, whose absorption nearby rods raise by `shadow`."""
    absorption = (FUEL + WATER_ABSORPTION * (1 - FUEL)) * (1 + shadow * _above(tip))
    return diffuse(THERMAL_LENGTH, absorption, fast)


def follower_flux(fast: np.ndarray, tip: np.ndarray, peaked: np.ndarray) -> np.ndarray:
    """Thermal flux along a control assembly: follower, coupling piece and absorber, going up.

    Where `peaked` is false the wire lies against fuel all the way, and misses the coupling's peak.
    """
    coupling = (_above(tip - COUPLING_LENGTH) - _above(tip + COUPLING_LENGTH / 4)) * peaked[:, None]
    absorber = _above(tip + COUPLING_LENGTH / 4)
    absorption = 1 + (COUPLING_ABSORPTION - 1) * coupling + (ABSORBER_ABSORPTION - 1) * absorber
    return diffuse(THERMAL_LENGTH, absorption, fast)


def sample(flux: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Each row of `flux` at its own row of `heights`."""
    return np.array([np.interp(at, MESH, row) for at, row in zip(heights, flux, strict=True)])
