"""Settings of a flux training."""

from typing import Literal

from pydantic import Field

from reactorml.flux.clustering.settings import ClusterSettings
from reactorml.flux.dropout.settings import DropoutSettings
from reactorml.flux.families import DEFAULT_FAMILY, FAMILIES
from reactorml.flux.layout.positions import Symmetry
from reactorml.flux.scans.preprocessing import PreprocessingSettings


class FluxSettings(PreprocessingSettings, ClusterSettings, DropoutSettings):
    """Everything that decides a flux model, given its data."""

    method: Literal["default", "paper"] = Field("default", description="The regression method.")
    screen: bool | None = Field(
        None,
        description="Leave faulty scans out of the training. By default, unless method=paper.",
    )
    symmetry: Symmetry = Field(
        "none", description="Which positions of the layout are partners, with like flux."
    )
    model: Literal[*FAMILIES] = Field(  # type: ignore[valid-type]
        DEFAULT_FAMILY, description="The family of models."
    )

    @property
    def keeps_flatness(self) -> bool:
        """The paper's models know little of the state, so its clusters must carry the flatness."""
        return self.method == "paper"
