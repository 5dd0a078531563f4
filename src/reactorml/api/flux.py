"""Checking flux scans from Python. `flux check` calls the same function."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from reactorml.api.models import open_model
from reactorml.api.origin import stated_origin
from reactorml.api.results import METRICS, Result
from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, Table, Tables, read_scans
from reactorml.files.outputs.model_folder import read_card
from reactorml.flux import checking
from reactorml.flux.bands.core_peaks import FACTORS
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
from reactorml.reports.flux.check.findings import check_findings, fault_counts, faulty, unjudged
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


@dataclass(repr=False)
class ScanCheck(Result):
    """What `check_scans` found. `profiles`, `points` and `cycles` are the command's tables.

    Attributes
    ----------
    summary : the wires that are faulty or have no verdict.
    scans, settings : as they were read and resolved.
    folder : the model's, if it was given as a folder or a reference.
    """

    found: Check
    scans: Profiles
    settings: ScanCheckSettings
    origin: Origin
    folder: Path | None
    peers: bool

    def __post_init__(self) -> None:
        found = self.found
        self.profiles, self.points, self.cycles = found.profiles, found.points, found.cycles
        self.findings = check_findings(found)
        wires = pd.concat([faulty(self.profiles), unjudged(self.profiles)])
        self.summary = wires[["cycle", "assembly", "faults", "fault_z", "nrmse"]]

    @property
    def not_passed(self) -> int:
        """How many wires are faulty or have no verdict, and cycles may exceed a limit."""
        within = self.cycles.get("within_limits", pd.Series(dtype=bool))
        return len(self.summary) + int((~within).sum())

    @property
    def metrics(self) -> dict[str, float]:
        """Counts of the wires and their faults, and the highest peaks."""
        wires, cycles = self.profiles, self.cycles
        measured = wires[wires["measured"]]
        metrics = {
            "cycles": len(cycles),
            "core_states_changed": int(cycles["core_state_changed"].sum()),
            "profiles": len(measured),
            "faulty": len(faulty(wires)),
            "no_verdict": len(unjudged(wires)),
            "estimated": len(wires) - len(measured),
            "nrmse": measured["nrmse"].mean(),
            "nrmse_ok": measured.loc[measured["ok"].fillna(False), "nrmse"].mean(),
            "max_peaking_factor": wires["peaking_factor"].max(),
            **{f"max_{name}": cycles[name].max() for name in FACTORS if name in cycles},
            **{f"faults.{name}": number for name, number in fault_counts(wires).items()},
        }
        return {name: value for name, value in metrics.items() if pd.notna(value)}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"profiles.csv": self.profiles, "points.csv": self.points, "cycles.csv": self.cycles}

    def _documents(self) -> dict[str, Any]:
        return {METRICS: {**self.metrics, "origin": self.origin}}

    def _page(self) -> str:
        return check_report(self.found, self.origin, self.peers)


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
    table = read_scans(scans, states=states, **layout)
    if predictor:
        table = in_units(table, ["z", *predictor.state_columns], predictor.units)
    profiles = _chosen(prepare_profiles(table, resolved, keep_dead=True), resolved.cycles)

    if predictor:
        found = checking.check_scans(predictor, profiles, resolved)
    else:
        found = check_peers(profiles, resolved)
    found = with_peaking(found, resolved, resolved.seed)
    found = replace(found, units=profiles.units | (predictor.units if predictor else {}))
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
