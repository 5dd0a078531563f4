"""`flux check`: find, name and repair the faulty scans of new cycles."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from reactorml.api.models import open_model
from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, scan_files
from reactorml.files.outputs.model_folder import model_hash, read_card
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import write_table
from reactorml.flux.bands.peaking import COLUMNS, summarise
from reactorml.flux.cases import FluxCases
from reactorml.flux.check.peers import check_peers
from reactorml.flux.check.result import Check
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.checking import check_scans
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.cycles import COUNT_OR_NAMES, named_cycles
from reactorml.flux.scans.profiles import Profiles
from reactorml.progress import track
from reactorml.reports.flux.check.page import check_report, fault_counts, faulty, unjudged, verdict
from reactorml.reports.page.wording import listing
from reactorml.stored import ModelCard
from reactorml.tracking.registry.entry import HASH_TAG
from reactorml.workflows.flux.inputs import ScanSettings, read_profiles
from reactorml.workflows.shared.recording import recorded_run

logger = logging.getLogger(__name__)

COMMAND = "flux check"
PEERS = "peers"
DRAWS = 1000
FROM_MODEL = {*ScanLayout.model_fields, "signal", "half_life"}


class CheckCommandSettings(CheckSettings, ScanSettings):
    """All settings of `flux check`."""

    cycles: Annotated[PositiveInt | list[str] | None, COUNT_OR_NAMES] = Field(
        None, description="Cycles to check: how many of the latest, or their names. By default all."
    )


def check(
    model: str,
    data: list[Path],
    out: Path,
    states: Path | None = None,
    cycles: str | None = None,
    params: str | None = None,
    assignments: Sequence[str] = (),
    seed: int | None = None,
) -> int:
    """Check the scans in `data`, write the results to `out`, and count those that did not pass."""
    settings = load_settings(CheckCommandSettings, params, assignments, cycles=cycles, seed=seed)
    if settings.state is not None:
        raise InputError("A check uses its model's state columns. Remove the setting 'state'.")
    data = scan_files(data, states)
    inputs = [*data, states] if states else list(data)
    tags, notes = {"reactorml.checked_with": model}, []
    if model == PEERS:
        predictor, known = None, []
        settings = settings.model_copy(update={"state": []})
    else:
        folder, predictor = open_model(model, FluxModel, "flux")
        refuse_overwriting([folder], out)
        card = read_card(folder)
        known = card.data_units
        settings = _as_trained(settings, card, predictor.state_columns)
        tags[HASH_TAG] = model_hash(folder)
    refuse_overwriting(inputs, out)
    profiles, origin = read_profiles(data, states, settings, keep_dead=True)
    profiles = _chosen(profiles, settings.cycles)
    cases = FluxCases(profiles)
    if seen := cases.names[np.isin(cases.ids, known) | np.isin(cases.names, known)].tolist():
        notes.append(
            f"The model was trained on the cycles {listing(seen)}. It expects them too well, and "
            "may miss a fault."
        )

    with (
        recorded_run(COMMAND, settings, inputs, origin, experiment="flux-checks") as run,
        output_folder(out, COMMAND) as staging,
    ):
        if predictor is None:
            found = check_peers(profiles, settings)
        else:
            run.score_versions(cases, folder)
            found = check_scans(predictor, profiles, settings)
        notes += found.notes
        wires = found.profiles.join(_peaking(found, settings.seed))
        metrics = _metrics(wires, found.cycles)
        write_table(wires, staging / "profiles.csv")
        write_table(found.points, staging / "points.csv")
        write_table(found.cycles, staging / "cycles.csv")
        write_json({**metrics, "origin": origin}, staging / "metrics.json")
        report = check_report(wires, found.points, found.cycles, notes, origin, predictor is None)
        (staging / "report.html").write_bytes(report.encode())
        run.log_tags(tags)
        run.log_metrics(metrics)
        run.log_outputs(staging)
    for note in notes:
        logger.warning("%s", note)
    logger.info("%s Report: %s", verdict(wires), out / "report.html")
    return len(faulty(wires)) + len(unjudged(wires))


def _as_trained(
    settings: CheckCommandSettings, card: ModelCard, state: list[str]
) -> CheckCommandSettings:
    """`settings`, reading scans as the training did wherever the user has not said otherwise."""
    trained = {key: value for key, value in card.settings.items() if key in FROM_MODEL}
    given = settings.model_dump(exclude_unset=True)
    columns = trained.get("columns", {}) | settings.columns
    # Naming a column by its usual name takes back the model's mapping: the column may be absent.
    columns = {ours: theirs for ours, theirs in columns.items() if ours != theirs}
    return CheckCommandSettings(**trained | given | {"columns": columns, "state": state})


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


def _peaking(found: Check, seed: int) -> pd.DataFrame:
    shapes = found.true_shapes
    rows = {
        row: summarise(*found.draws(row, DRAWS, seed), mixed=len(shape.probability) > 1)
        for row, shape in track(enumerate(shapes), "Peaking factors", len(shapes))
        if len(shape.z)
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)


def _metrics(wires: pd.DataFrame, cycles: pd.DataFrame) -> dict[str, float]:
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
        **{f"faults.{name}": number for name, number in fault_counts(wires).items()},
    }
    return {name: value for name, value in metrics.items() if pd.notna(value)}
