"""The base of all settings."""

from pydantic import BaseModel, ConfigDict, Field

MAX_JOBS = 4096


class Settings(BaseModel):
    """Immutable settings that refuse a misspelt key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class RunSettings(Settings):
    """What every command that computes takes."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice.")
    jobs: int | None = Field(
        None, ge=1, le=MAX_JOBS, description="Parallel workers. By default, one a core."
    )
