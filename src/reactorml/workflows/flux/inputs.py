"""What the commands that read flux scans share."""

import logging
from pathlib import Path

from reactorml.api.origin import stated_origin
from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.flux.clustering.settings import ClusterSettings
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.reports.page.wording import count
from reactorml.settings import RunSettings
from reactorml.stored import Origin
from reactorml.workflows.shared.training import OriginSettings

logger = logging.getLogger(__name__)


class ScanSettings(ScanLayout, PreprocessingSettings, OriginSettings, RunSettings):
    """How scans are read and prepared."""


class FluxInputSettings(
    ScanLayout, PreprocessingSettings, ClusterSettings, OriginSettings, RunSettings
):
    """How scans are read, prepared and clustered."""


def read_profiles(
    data: list[Path],
    states: Path | None,
    settings: ScanSettings | FluxInputSettings,
    keep_dead: bool = False,
) -> tuple[Profiles, Origin]:
    """Read and pre-process scans, and say whether they are measured, simulated or synthetic."""
    scans = read_scans(data, settings, states)
    profiles = prepare_profiles(scans, settings, keep_dead)
    origin = settings.origin or stated_origin(scans, "measured")
    logger.info(
        "Read %s of %s in %s.",
        count(len(profiles), f"{origin} profile"),
        count(len(profiles.assemblies), "assembly", "assemblies"),
        count(len(profiles.cycles), "cycle"),
    )
    return profiles, origin
