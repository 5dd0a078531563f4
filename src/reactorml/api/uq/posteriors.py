"""An assimilation's result or folder as the source of a propagation's parameters."""

import json
import math
import os
import re
from pathlib import Path

import pandas as pd

from reactorml.api.results import METRICS
from reactorml.api.uq.assimilation import DISCREPANCY, INFORMED, SAMPLES, AssimilationResult
from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import find_column, numbers_in, refuse_rows
from reactorml.uq.model.discrepancy import Discrepancy
from reactorml.uq.propagation.sources import WeightedSamples

WEIGHT = "weight"


def read_posterior(given: AssimilationResult | str | os.PathLike[str]) -> WeightedSamples:
    """The assimilated parameters, without the `NAME[experiment]` columns of their own cases."""
    if not isinstance(given, AssimilationResult):
        return _from_folder(Path(given))
    values, weights = given.samples[given.posterior.parameters], given.samples[WEIGHT].to_numpy()
    effective = min(1 / (weights @ weights), given.diagnostics["effective_samples"])
    units, discrepancy = given.experiments.units, given.posterior.discrepancy
    return WeightedSamples(values, weights, effective, units, discrepancy)


def _from_folder(folder: Path) -> WeightedSamples:
    if not (folder / SAMPLES).is_file():
        raise InputError(
            f"--posterior {folder} has no {SAMPLES}. Give the folder that surrogate assimilate "
            "wrote."
        )
    table = read_table(folder / SAMPLES)
    weights = numbers_in(table, [WEIGHT])[:, 0]
    refuse_rows(table, weights < 0, WEIGHT, "zero or more")
    if not weights.any():
        raise InputError(f"{folder / SAMPLES} has no weight above zero. Assimilate again.")
    weights /= weights.sum()
    names = [name for name in table.columns if name != find_column(table, WEIGHT)]
    if (folder / INFORMED).is_file():
        # Its rows are the parameters, whose own names may end in a bracket, as `gap [mm]` does.
        names = names[: len(read_table(folder / INFORMED, text=["name"]))]
    else:
        names = [name for name in names if not re.fullmatch(r".+\[.+\]", name)]
    metrics, discrepancy, file = {}, None, folder / METRICS
    try:
        if file.is_file():
            metrics = json.loads(file.read_bytes())
        if metrics.get("discrepancy"):
            discrepancy = Discrepancy.model_validate_json(
                (file := folder / DISCREPANCY).read_bytes()
            )
    except (ValueError, FileNotFoundError) as error:
        raise InputError(f"{file} is damaged or missing. Assimilate again.") from error
    # The weights do not show that a chain's draws depend on each other.
    effective = min(1 / (weights @ weights), metrics.get("effective_samples") or math.inf)
    values = pd.DataFrame(numbers_in(table, names), columns=names)
    return WeightedSamples(values, weights, effective, metrics.get("units", {}), discrepancy)
