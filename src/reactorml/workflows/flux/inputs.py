"""What the commands that read flux scans share."""

import logging
import re
from pathlib import Path

from reactorml.api.origin import stated_origin
from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.files.tables.folders import table_files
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


def name_order(file: Path) -> str:
    """A key that sorts cycle9.csv before cycle10.csv."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name)


def scan_files(data: list[Path], beside: Path | None) -> list[Path]:
    """The files, each once. A folder stands for its tables by name, except the table `beside`."""
    files: list[Path] = []
    for path in data:
        if not path.is_dir():
            files.append(path)
            continue
        tables = sorted(table_files([path]), key=name_order)
        files += [file for file in tables if not beside or file.resolve() != beside.resolve()]
    return list(dict.fromkeys(files))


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
