"""`flux predict`: shapes and bands for a table of states."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.files.flux.scans import ScanLayout, read_states
from reactorml.files.outputs import refuse_overwriting
from reactorml.files.settings import load_settings
from reactorml.files.tables import write_table
from reactorml.workflows.flux.inputs import load_flux_model

logger = logging.getLogger(__name__)


def predict(
    model: str, states: Path, out: Path, params: str | None, assignments: Sequence[str]
) -> None:
    """Predict the rows of `states` with a model folder or a registered model, into `out`.

    Each cluster's peaking goes beside it, in `<stem>.peaking<suffix>`.
    """
    layout = load_settings(ScanLayout, params, assignments)
    beside = out.parent / f"{out.stem}.peaking{out.suffix}"
    for path in (out, beside):
        refuse_overwriting([model, states], path)
    table = read_states(states, layout)
    _, predictor = load_flux_model(model)
    predicted, peaking = predictor.predict(table), predictor.predict_peaking(table)
    write_table(predicted, out)
    write_table(peaking, beside)
    logger.info("Wrote %d rows to %s, and their peaking to %s.", len(predicted), out, beside)
    if outside := int((~predicted["in_domain"]).sum()):
        logger.warning("%d of them lie outside the training data: see in_domain.", outside)
