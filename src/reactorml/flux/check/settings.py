"""Settings of a check."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, field_validator

from reactorml.settings import Settings


class CheckSettings(Settings):
    """What counts as a fault."""

    suspect_clusters: dict[str, list[NonNegativeInt]] = Field(
        {}, description="Clusters to report as faults, by assembly, such as {C5: [1]}."
    )
    min_shift: float = Field(
        0.012,
        gt=0,
        le=0.1,
        description="Smallest displacement to report, as a share of the height; "
        "never under one step of z.",
    )
    min_gap: float = Field(
        0.05,
        gt=0,
        le=1,
        description="Shortest missing stretch to report, as a share of the height.",
    )

    min_spike: float = Field(
        0.08, ge=0, le=1, description="Smallest spike to report, as a share of the point's value."
    )
    min_level: float = Field(
        0.03, gt=0, le=1, description="Smallest error of a level to report, as a share of it."
    )
    limits: dict[Literal["radial_peaking", "peaking_3d"], PositiveFloat] = Field(
        {}, description="Upper limits of the core's peaking, such as {peaking_3d: 2.3}."
    )

    @field_validator("limits", mode="before")
    @classmethod
    def _upper_or_number(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {
            name: own["upper"] if isinstance(own, dict) and list(own) == ["upper"] else own
            for name, own in value.items()
        }

    @field_validator("suspect_clusters", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {str(name): own if isinstance(own, list) else [own] for name, own in value.items()}
