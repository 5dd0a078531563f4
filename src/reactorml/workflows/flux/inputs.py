"""What the commands that read flux scans share."""

import logging
from pathlib import Path

import pandas as pd

from reactorml.api.origin import stated_origin
from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.flux.clustering.settings import ClusterSettings
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.state_columns import MEASUREMENT_COLUMNS
from reactorml.names import match_heading
from reactorml.reports.page.wording import count
from reactorml.settings import RunSettings
from reactorml.stored import Origin
from reactorml.workflows.shared.training import OriginSettings

logger = logging.getLogger(__name__)

STILL_CYCLES = 3


class FluxInputSettings(
    ScanLayout, PreprocessingSettings, ClusterSettings, OriginSettings, RunSettings
):
    """How scans are read, prepared and clustered."""


def read_profiles(
    data: list[Path],
    states: Path | None,
    settings: FluxInputSettings,
) -> tuple[Profiles, Origin]:
    """Read and pre-process scans, and say whether they are measured, simulated or synthetic."""
    scans = read_scans(data, settings, states)
    profiles = prepare_profiles(scans, settings)
    _point_out_new_states(scans, list(profiles.state.columns))
    origin = settings.origin or stated_origin(scans, "measured")
    logger.info(
        "Read %s of %s in %s.",
        count(len(profiles), f"{origin} profile"),
        count(len(profiles.assemblies), "assembly", "assemblies"),
        count(len(profiles.cycles), "cycle"),
    )
    return profiles, origin


def _point_out_new_states(scans: pd.DataFrame, states: list[str]) -> None:
    """A list of states that was drawn up from the first cycles lacks what only moved later."""
    used = {*MEASUREMENT_COLUMNS, *(match_heading(name, scans.columns) for name in states)}
    for name in scans.select_dtypes("number").columns.difference(list(used - {None}), sort=False):
        values = scans[name].groupby(scans["cycle"], sort=False).agg(["min", "max"]).dropna()
        moved = values["min"].diff().fillna(0) != 0
        if moved.any() and moved.argmax() >= STILL_CYCLES and values["min"].equals(values["max"]):
            logger.warning(
                "'%s' was constant until cycle %s and now varies, but is not among the states. "
                "To use it, train with it in the setting state, or with state=null.",
                *(name, moved.idxmax()),
            )
