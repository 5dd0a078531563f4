"""Settings of the clustering, apart from the code so that reading them costs no imports."""

from pydantic import Field, PositiveInt, field_validator

from reactorml.settings import Settings


class ClusterSettings(Settings):
    """How each assembly's profiles are grouped. What is left unset is chosen from the data."""

    clusters: PositiveInt | dict[str, PositiveInt] | None = Field(
        None, description="Number of clusters (k): one for all assemblies, or by assembly."
    )
    max_clusters: int = Field(4, ge=1, le=20, description="Largest k that is tried.")
    preference: float | dict[str, float] | None = Field(
        None,
        description="Affinity propagation's preference, on the scale of minus the squared distance "
        "between z-scored profiles: one for all, or by assembly. Unless k is fixed, it decides k.",
    )
    damping: float = Field(0.8, ge=0.5, lt=1, description="Affinity propagation's damping.")
    smoothing_window: int | None = Field(
        None,
        ge=1,
        description="Savitzky-Golay window, an odd number of points; 1 is no smoothing. "
        "By default a ninth of the wire.",
    )
    smoothing_order: int = Field(2, ge=0, le=8, description="Savitzky-Golay polynomial degree.")
    min_cluster_size: int | None = Field(
        None, ge=2, description="Fewest profiles in a group. By default 5% of them, from 3 to 10."
    )
    min_agreement: float = Field(
        0.8, ge=0, le=1, description="Least ARI between the two algorithms for a k to be chosen."
    )
    min_stability: float = Field(
        0.8, ge=0, le=1, description="Least mean ARI under resampling for a k to be chosen."
    )
    min_separation: float | None = Field(
        None,
        ge=0,
        description="Least distance between two clusters, in their standard deviations. "
        "By default, more than cutting a continuum of as many profiles gives.",
    )
    outlier_factor: float | None = Field(
        5.0,
        gt=1,
        description="A profile is set aside when it is this many times further from its "
        "neighbours than is usual, and no small shift explains it. null keeps every profile.",
    )

    @field_validator("smoothing_window")
    @classmethod
    def _odd(cls, window: int | None) -> int | None:
        if window is not None and window % 2 == 0:
            raise ValueError(f"must be odd, such as {window + 1}")
        return window

    @property
    def keeps_flatness(self) -> bool:
        """Whether an assembly's profiles are z-scored together, and not each alone."""
        return False
