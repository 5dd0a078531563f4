"""What the commands that read flux scans share."""

import logging
from pathlib import Path

from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.flux.cluster_settings import ClusterSettings
from reactorml.flux.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.profiles import Profiles
from reactorml.settings import RunSettings
from reactorml.stored import Origin
from reactorml.workflows.training import OriginSettings, stated_origin

logger = logging.getLogger(__name__)


class FluxInputSettings(
    ScanLayout, PreprocessingSettings, ClusterSettings, OriginSettings, RunSettings
):
    """How scans are read, prepared and clustered."""


def read_profiles(
    data: list[Path], states: Path | None, settings: FluxInputSettings
) -> tuple[Profiles, Origin]:
    """Read and pre-process scans, and say whether they are measured, simulated or synthetic."""
    scans = read_scans(data, settings, states)
    profiles = prepare_profiles(scans, settings)
    origin = settings.origin or stated_origin(scans, "measured")
    logger.info(
        "Read %d %s profiles of %d assemblies in %d cycles.",
        len(profiles),
        origin,
        len(profiles.assemblies),
        len(profiles.cycles),
    )
    return profiles, origin
