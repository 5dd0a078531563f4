"""Checking flux scans from Python. `flux check` calls the same function."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from pydantic import Field, PositiveInt

from reactorml.api.models import open_model
from reactorml.api.origin import stated_origin
from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, Table, Tables, read_scans
from reactorml.files.outputs.model_folder import read_card
from reactorml.files.outputs.writing import output_file
from reactorml.flux import checking
from reactorml.flux.cases import FluxCases
from reactorml.flux.check.peaks import with_peaking
from reactorml.flux.check.peers import check_peers
from reactorml.flux.check.result import Check
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.cycles import COUNT_OR_NAMES, named_cycles
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.frames import in_units
from reactorml.reports.flux.check.findings import check_findings, faulty, unjudged
from reactorml.reports.flux.check.page import check_report
from reactorml.reports.page.wording import listing
from reactorml.settings import RunSettings, validated
from reactorml.stored import Origin

PEERS = "peers"
FROM_MODEL = {*ScanLayout.model_fields, "signal", "half_life"}


class ScanCheckSettings(CheckSettings, ScanLayout, PreprocessingSettings, RunSettings):
    """All settings of a check."""

    cycles: Annotated[PositiveInt | list[str] | None, COUNT_OR_NAMES] = Field(
        None, description="Cycles to check: how many of the latest, or their names. By default all."
    )
    origin: Origin | None = Field(None, description="Measured, simulated or synthetic data.")


@dataclass(frozen=True, repr=False)
class ScanCheck:
    """What `check_scans` found. `profiles`, `points` and `cycles` are the command's tables.

    Attributes
    ----------
    scans, settings : as they were read and resolved.
    folder : the model's, if it was given as a folder or a reference.
    """

    found: Check
    scans: Profiles
    settings: ScanCheckSettings
    origin: Origin
    folder: Path | None
    peers: bool

    @property
    def profiles(self) -> pd.DataFrame:
        return self.found.profiles

    @property
    def points(self) -> pd.DataFrame:
        return self.found.points

    @property
    def cycles(self) -> pd.DataFrame:
        return self.found.cycles

    @property
    def not_passed(self) -> pd.DataFrame:
        """The rows of `profiles` that are faulty or have no verdict."""
        return pd.concat([faulty(self.profiles), unjudged(self.profiles)])

    @property
    def findings(self) -> list[str]:
        return [finding.text for finding in check_findings(self.found)]

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write the report, one HTML page that needs no other file."""
        with output_file(Path(path)) as temporary:
            temporary.write_bytes(check_report(self.found, self.origin, self.peers).encode())

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        items = Markup().join(Markup("<li>{}</li>").format(text) for text in self.findings)
        table = self.not_passed[["cycle", "assembly", "faults", "nrmse"]]
        return f"<ul>{items}</ul>{table.to_html(index=False, max_rows=20) if len(table) else ''}"


def check_scans(
    model: object, scans: Tables, states: Table | None = None, **settings: Any
) -> ScanCheck:
    """Find, name and repair faulty scans, and reconstruct the rest of each cycle.

    Parameters
    ----------
    model : a fitted `FluxRegressor`, a loaded model, a model's folder, `models:/NAME@champion`, or
        "peers" to judge each trace by the others.
    scans : a DataFrame, a file or a folder, or several.
    states : a table of each cycle's state, if the scans do not hold it.
    settings : those of `flux check`, with `random_state` for its seed.
    """
    if "random_state" in settings:
        settings["seed"] = settings.pop("random_state")
    given = validated(ScanCheckSettings, settings)
    if given.state is not None:
        raise InputError("A check uses its model's state columns. Remove the setting 'state'.")
    source = _source(model)
    predictor = source.model
    resolved = _as_trained(given, source.settings, predictor.state_columns if predictor else [])
    layout = resolved.model_dump(include=set(ScanLayout.model_fields), exclude_defaults=True)
    if isinstance(scans, pd.DataFrame) and "columns" in layout:
        # A table from `read_scans` has the usual names already.
        mapped = resolved.columns.items()
        layout["columns"] = {a: b for a, b in mapped if a not in scans or b is None or b in scans}
    table = read_scans(scans, states=states, **layout)
    if predictor:
        table = in_units(table, ["z", *predictor.state_columns], predictor.units)
    profiles = _chosen(prepare_profiles(table, resolved, keep_dead=True), resolved.cycles)

    if predictor:
        found = checking.check_scans(predictor, profiles, resolved)
    else:
        found = check_peers(profiles, resolved)
    found = with_peaking(found, resolved, resolved.seed)
    cases = FluxCases(profiles)
    learnt = np.isin(cases.ids, source.learnt) | np.isin(cases.names, source.learnt)
    if learnt.any():
        found.notes.insert(
            0,
            f"The model was trained on the cycles {listing(cases.names[learnt].tolist())}. It "
            "expects them too well, and may miss a fault.",
        )
    origin = resolved.origin or stated_origin(table, "measured")
    return ScanCheck(found, profiles, resolved, origin, source.folder, predictor is None)


@dataclass(frozen=True)
class _Source:
    """A model, with what is known of its training. Peers have none."""

    model: FluxModel | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    learnt: list[str] = field(default_factory=list)
    folder: Path | None = None


def _source(model: Any) -> _Source:
    if isinstance(model, str) and model == PEERS:
        return _Source()
    if isinstance(model, str | os.PathLike):
        folder, predictor = open_model(os.fspath(model), FluxModel, "flux")
        card = read_card(folder)
        return _Source(predictor, card.settings, card.data_units, folder)
    if isinstance(model, FluxModel):
        return _Source(model, model.preprocessing)
    if isinstance(getattr(model, "model_", None), FluxModel):
        return _Source(model.model_, model.settings_.model_dump(), model.learnt_)
    raise InputError(
        "Give a fitted FluxRegressor, a flux model, its folder or reference, or 'peers', not "
        f"this {type(model).__name__}."
    )


def _as_trained(
    settings: ScanCheckSettings, training: dict[str, Any], state: list[str]
) -> ScanCheckSettings:
    """`settings`, reading scans as the training did wherever the user has not said otherwise."""
    trained = {key: value for key, value in training.items() if key in FROM_MODEL}
    given = settings.model_dump(exclude_unset=True)
    columns = trained.get("columns", {}) | settings.columns
    # Naming a column by its usual name takes back the model's mapping: the column may be absent.
    columns = {ours: theirs for ours, theirs in columns.items() if ours != theirs}
    return ScanCheckSettings(**trained | given | {"columns": columns, "state": state})


def _chosen(profiles: Profiles, choice: int | list[str] | None) -> Profiles:
    if not choice:
        return profiles
    cycles = profiles.cycles
    if isinstance(choice, list):
        return profiles.select(np.isin(profiles.cycle, named_cycles(cycles, choice, "--cycles")))
    if choice > len(cycles):
        raise InputError(
            f"--cycles asks for the latest {choice}, and the data have {len(cycles)}. "
            f"For the cycle of that name, write {choice}, with the comma."
        )
    return profiles.select(np.isin(profiles.cycle, cycles[-choice:]))
