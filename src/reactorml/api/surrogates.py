"""From a MODEL argument to a surrogate or the built-in rod."""

from pathlib import Path
from typing import TYPE_CHECKING

from reactorml.api.models import open_model
from reactorml.errors import InputError
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.surrogate.model import Surrogate

if TYPE_CHECKING:
    from reactorml.simulators.fuel_rod import FuelRod

FUEL_ROD = "fuel-rod"


def load_surrogate(
    reference: str, settings: RodSettings
) -> tuple[Path | None, Surrogate | FuelRod]:
    """The built-in rod, which has no folder, or a folder or registered version and its surrogate.

    Both have `inputs`, `outputs`, `means` and `predict`.
    """
    if reference == FUEL_ROD:
        from reactorml.simulators.fuel_rod import FuelRod

        return None, FuelRod(settings)
    if given := settings.model_fields_set & RodSettings.model_fields.keys():
        raise InputError(f"'{min(given)}' is a setting of {FUEL_ROD} only. Leave it out.")
    return open_model(reference, Surrogate, "surrogate")
