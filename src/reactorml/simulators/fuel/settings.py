"""The rod's settings, apart from its solver, whose imports would slow a surrogate's prediction."""

from pydantic import Field

from reactorml.settings import Settings
from reactorml.simulators.fuel.gap import Relocation


class RodSettings(Settings):
    """The choices in the rod's physics."""

    relocation: Relocation = Field(
        "continuous",
        description="The published relocation formula jumps at 20 and 40 kW/m; "
        "the continuous one joins its plateaus.",
    )
