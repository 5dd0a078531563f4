"""What the commands that read flux scans share."""

import logging
from pathlib import Path
from typing import cast, get_args

import pandas as pd
from pydantic import Field

from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.flux.cluster_settings import ClusterSettings
from reactorml.flux.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.profiles import Profiles
from reactorml.names import match_name
from reactorml.settings import RunSettings
from reactorml.stored import Origin

logger = logging.getLogger(__name__)


class FluxInputSettings(ScanLayout, PreprocessingSettings, ClusterSettings, RunSettings):
    """How scans are read, prepared and clustered."""

    origin: Origin | None = Field(
        None,
        description="What the data are. By default what their origin column says, else measured.",
    )


def read_profiles(
    data: list[Path], states: Path | None, settings: FluxInputSettings
) -> tuple[Profiles, Origin]:
    """Read and pre-process scans, and say whether they are measured, simulated or synthetic."""
    scans = read_scans(data, settings, states)
    profiles = prepare_profiles(scans, settings)
    origin = settings.origin or _stated_origin(scans)
    logger.info(
        "Read %d %s profiles of %d assemblies in %d cycles.",
        len(profiles),
        origin,
        len(profiles.assemblies),
        len(profiles.cycles),
    )
    return profiles, origin


def _stated_origin(scans: pd.DataFrame) -> Origin:
    """The least real of the origins that the table states."""
    column = match_name("origin", scans.columns)
    stated = {str(value).strip().lower() for value in scans[column].unique()} if column else set()
    found = (origin for origin in reversed(get_args(Origin)) if origin in stated)
    return cast(Origin, next(found, "measured"))
