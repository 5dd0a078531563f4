"""`flux predict`: shapes and bands for a table of states."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, read_states
from reactorml.files.outputs import refuse_overwriting
from reactorml.files.settings import load_settings
from reactorml.files.tables import write_table
from reactorml.flux.model import FluxModel
from reactorml.workflows.serving import load_model, resolve_model

logger = logging.getLogger(__name__)


def predict(
    model: str, states: Path, out: Path, params: str | None, assignments: Sequence[str]
) -> None:
    """Predict the rows of `states` with a model folder or a registered model, into `out`."""
    layout = load_settings(ScanLayout, params, assignments)
    refuse_overwriting([model, states], out)
    table = read_states(states, layout)
    predictor = load_model(resolve_model(model))
    if not isinstance(predictor, FluxModel):
        raise InputError(f"{model} is not a flux model. Give one that flux train made.")
    predicted = predictor.predict(table)
    write_table(predicted, out)
    logger.info("Wrote %d rows to %s.", len(predicted), out)
    if outside := int((~predicted["in_domain"]).sum()):
        logger.warning("%d of them lie outside the training data: see in_domain.", outside)
