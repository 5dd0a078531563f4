"""What each study finds in a user's files, by its own readers. None of this imports MLflow.

State columns, inputs and controls are left for each training to find. Written down, they would
shut out a column that is constant today and varies later.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from reactorml.files.flux.scans import read_scans
from reactorml.files.rules.logs import read_log
from reactorml.files.tables.io import read_table
from reactorml.flux import study as flux
from reactorml.flux.scans.preprocessing import prepare_profiles, signal_of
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
    """Nothing: the log is read so that a fault shows now, and its guesses are printed."""
    read_log(files, settings, settings.signals)
    return {}
