"""Steady radial heat flow through a fuel rod, coupled to the width of its gap.

The power fixes the clad's temperatures. A trial temperature of the pellet's surface then gives
the pellet's profile, its expansion, the gap and the gap's conductance, so each case is one
equation in one unknown: the drop across the gap must carry the power.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import xlogy

from reactorml.simulators.fuel import gap as fuel_gap
from reactorml.simulators.fuel import materials
from reactorml.simulators.fuel.inputs import Rods

CLAD_SURFACE = 513.15  # K, the coolant's temperature in IFA-432
GAS_PRESSURE = 0.1014e6 * CLAD_SURFACE / materials.ROOM_TEMPERATURE  # Pa

_TOLERANCE = 1e-8  # K
_MAX_ITERATIONS = 100
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


class Solution(NamedTuple):
    """The state of each case, shape (n,) a field; NaN throughout where there is none."""

    centre_temperature: np.ndarray  # K, at the wall of the hole
    surface_temperature: np.ndarray  # K, of the pellet
    clad_inner_temperature: np.ndarray  # K
    linear_power: np.ndarray  # W/m
    hot_gap: np.ndarray  # m; negative is interference
    contact_pressure: np.ndarray  # Pa
    h_gas: np.ndarray  # W/(m2 K), over the cold pellet's surface, like the next two
    h_radiation: np.ndarray
    h_contact: np.ndarray


def solve(rods: Rods, relocation: fuel_gap.Relocation) -> Solution:
    """Solve possible rods. Those that do not converge below `materials.HOTTEST` are NaN."""
    problem = _Problem(rods, relocation)
    cases = np.arange(len(rods.volume_power))
    # Bracketing copes with the kink where the gap closes. Starting 1 K low brackets zero power too.
    root = find_root(
        problem.imbalance,
        (problem.clad_inner - 1, np.full(len(cases), materials.HOTTEST)),
        args=(cases,),
        tolerances={"xatol": _TOLERANCE, "xrtol": 0},
        maxiter=_MAX_ITERATIONS,
    )
    surface = root.x
    rise = _integral_above_surface(rods, rods.inner_radius)
    centre = materials.fuel_temperature(materials.conductivity_integral(surface) + rise)
    state = [centre, surface, problem.clad_inner, problem.power, *problem.gap(surface, cases)]
    return Solution(*np.where(root.success & (centre < materials.HOTTEST), state, np.nan))


def _integral_above_surface(rods: Rods, radius: np.ndarray) -> np.ndarray:
    """The integral of the unperturbed conductivity from the pellet's surface in to `radius`."""
    a, b = rods.inner_radius, rods.outer_radius
    shape = b**2 - radius**2 + xlogy(2 * a**2, radius / b)
    return rods.volume_power * shape / (4 * rods.fuel_conductivity)


def _clad_inner_temperature(rods: Rods, power: np.ndarray) -> np.ndarray:
    """The logarithmic drop, with the conductivity at the clad's mean temperature."""
    bore = rods.outer_radius + rods.gap_width
    load = power * np.log1p(rods.clad_width / bore) / (2 * np.pi * rods.clad_conductivity)
    drop = np.zeros_like(load)
    # A step gains more than a digit. A fixed count keeps each case independent of its batch.
    for _ in range(20):
        previous, drop = drop, load / materials.clad_conductivity(CLAD_SURFACE + drop / 2)
    return np.where(abs(drop - previous) < _TOLERANCE, CLAD_SURFACE + drop, np.nan)


class _Problem:
    """A batch of rods, with all that does not depend on the pellet's surface temperature."""

    def __init__(self, rods: Rods, relocation: fuel_gap.Relocation) -> None:
        a, b = rods.inner_radius, rods.outer_radius
        self.table = np.array(rods)
        self.power = rods.volume_power * np.pi * (b**2 - a**2)
        self.flux = self.power / (2 * np.pi * b)
        self.clad_inner = _clad_inner_temperature(rods, self.power)
        self.clad_mean = (self.clad_inner + CLAD_SURFACE) / 2

        # As in OFFBEAT, relocation sees the power that the pellet would have without its hole.
        relocated = fuel_gap.relocated_fraction(rods.volume_power * np.pi * b**2, relocation)
        clad_strain = rods.clad_expansion * materials.clad_strain(self.clad_mean)
        self.gap_around_cold_pellet = (
            rods.gap_width * (1 - rods.fuel_relocation * relocated)
            + (b + rods.gap_width) * clad_strain
        )

        radii = a + (b - a) * (_NODES[:, None] + 1) / 2
        self.rises = _integral_above_surface(rods, radii)
        self.area_shares = _WEIGHTS[:, None] * radii / (a + b)

    def gap(self, surface: np.ndarray, cases: np.ndarray) -> tuple[np.ndarray, ...]:
        """The last five fields of `Solution` for the numbered cases."""
        rods, clad = Rods(*self.table[:, cases]), self.clad_inner[cases]
        integrals = materials.conductivity_integral(surface) + self.rises[:, cases]
        strains = materials.fuel_strain(materials.fuel_temperature(integrals))
        # The surface of a free elastic cylinder moves by its area-averaged thermal strain.
        strain = rods.fuel_expansion * sum(self.area_shares[:, cases] * strains)
        gap = self.gap_around_cold_pellet[cases] - rods.outer_radius * strain

        bore = rods.outer_radius + rods.gap_width
        pressure = fuel_gap.contact_pressure(gap, bore, rods.clad_width, self.clad_mean[cases])
        roughness = rods.fuel_roughness + rods.clad_roughness
        gas = fuel_gap.gas_conductance(gap, roughness, (surface + clad) / 2, GAS_PRESSURE, pressure)
        radiation = fuel_gap.radiation_conductance(
            surface,
            clad,
            rods.fuel_emissivity * materials.fuel_emissivity(surface),
            rods.clad_emissivity * materials.CLAD_EMISSIVITY,
        )
        contact = fuel_gap.contact_conductance(
            pressure,
            rods.fuel_conductivity * materials.fuel_conductivity(surface),
            rods.clad_conductivity * materials.clad_conductivity(clad),
            rods.fuel_roughness,
            rods.clad_roughness,
        )
        gas, contact = rods.gas_conductance * gas, rods.contact_conductance * contact
        return gap, pressure, gas, radiation, contact

    def imbalance(self, surface: np.ndarray, cases: np.ndarray) -> np.ndarray:
        """The drop across the gap, less the drop that the power needs, K."""
        cases = cases.astype(int)
        conductance = sum(self.gap(surface, cases)[2:])
        return surface - self.clad_inner[cases] - self.flux[cases] / conductance
