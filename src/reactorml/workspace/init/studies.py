"""What each study finds in a user's files, by its own readers. None of this imports MLflow.

State columns, inputs and controls are left for each training to find. Written down, they would
shut out a column that is constant today and varies later.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from reactorml.files.flux.scans import read_scans
from reactorml.files.rules.logs import batch_file, read_log
from reactorml.files.tables.io import read_table
from reactorml.files.tables.pieces import read_pieces
from reactorml.flux import study as flux
from reactorml.flux.scans.preprocessing import prepare_profiles, signal_of
from reactorml.rules.log.columns import find_columns
from reactorml.surrogate.runs.table import MAX_RUNS, TableSettings, prepare_runs
from reactorml.workflows.flux.train_settings import TrainSettings as FluxSettings
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.surrogate.train_settings import TrainSettings as SurrogateSettings

Ask = Callable[[list[str]], str]
"""Given a table's columns, returns the comma-separated ones to predict."""


def infer_flux(files: list[Path], states: Path | None, settings: FluxSettings) -> dict[str, Any]:
    scans = read_scans(files, settings, states)
    signal = signal_of(scans, settings)
    profiles = prepare_profiles(scans, settings.model_copy(update={"signal": signal}))
    flux.held_out_cycles(profiles.cycles, settings.test)
    return {"signal": signal}


def infer_surrogate(file: Path, settings: SurrogateSettings, ask: Ask | None) -> dict[str, Any]:
    frame = read_table(file, max_rows=MAX_RUNS)
    if ask and not settings.outputs:
        answer = TableSettings.model_validate({"outputs": ask(list(frame.columns))})
        settings = settings.model_copy(update={"outputs": answer.outputs})
    return {"outputs": prepare_runs(frame, settings).outputs}


def infer_rules(files: list[Path], settings: MineSettings) -> dict[str, Any]:
    log = read_log(files, settings, [state.signal for state in settings.states] or None)
    found: dict[str, Any] = {"change_only": log.change_only}
    if batch_file(settings):
        settings = settings.model_copy(update={"batch": None})
    layouts = [find_columns(next(read_pieces(file)), str(file), settings) for file in files]
    for role in ("time", "batch"):
        names = {getattr(layout, role) for layout in layouts}
        if len(names) == 1 and None not in names:
            found[role] = names.pop()
    return found
