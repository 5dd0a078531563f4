"""Settings of the dropout networks."""

from typing import Literal

from pydantic import Field

from reactorml.settings import Settings


class DropoutSettings(Settings):
    """How the networks are tuned and sampled."""

    trials: int = Field(
        12, ge=1, le=10_000, description="Network designs that each Optuna search tries."
    )
    tune: Literal["group", "assembly"] = Field(
        "group", description="One search for each group of similar assemblies, or for each one."
    )
    passes: int | None = Field(
        None,
        ge=2,
        le=100_000,
        description="Dropout passes of a prediction. By default 1,024; 20,000 with method=paper.",
    )
