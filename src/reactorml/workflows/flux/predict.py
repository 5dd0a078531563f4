"""`flux predict`: shapes and bands for a table of states."""

import logging
from pathlib import Path

from pydantic import Field

from reactorml.api.models import open_model
from reactorml.files.flux.scans import ScanLayout, read_states
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import write_table
from reactorml.flux.model import FluxModel
from reactorml.frames import in_units
from reactorml.reports.page.wording import count

logger = logging.getLogger(__name__)

MAX_STATES = 100
"""The core's peaking costs a prediction of every position for each state."""


class PredictSettings(ScanLayout):
    """All settings of `flux predict`."""

    peaking: bool = Field(True, description="Also write each cluster's and the core's peaking.")


def predict(model: str, states: Path, out: Path, settings: PredictSettings) -> None:
    """Predict the rows of `states` with a model folder or a registered model, into `out`.

    Each cluster's peaking goes beside it, in `<stem>.peaking<suffix>`, and the core's in
    `<stem>.core<suffix>`.
    """
    beside = out.parent / f"{out.stem}.peaking{out.suffix}"
    whole = out.parent / f"{out.stem}.core{out.suffix}"
    for path in (out, beside, whole):
        refuse_overwriting([model, states], path)
    table = read_states(states, settings)
    _, predictor = open_model(model, FluxModel, "flux")
    # Once, for both tables.
    table = in_units(table, ["z", *predictor.state_columns], predictor.units)
    predicted = predictor.predict(table)
    peaking = predictor.predict_peaking(table) if settings.peaking else None
    write_table(predicted, out)
    logger.info("Wrote %s to %s.", count(len(predicted), "row"), out)
    if peaking is not None:
        write_table(peaking, beside)
        logger.info("Wrote each cluster's peaking to %s.", beside)
    if predictor.levels is None:
        logger.info("This model has no levels, and so gives no peaking of the core.")
    elif peaking is not None:
        if (
            len(peaking[predictor.state_columns].drop_duplicates()) <= MAX_STATES
            or not predictor.state_columns
        ):
            write_table(predictor.predict_core(table), whole)
            logger.info("Wrote the core's peaking to %s.", whole)
        else:
            logger.info("The core's peaking is left out for more than %d states.", MAX_STATES)
    if outside := int((~predicted["in_domain"]).sum()):
        logger.warning("%d of them lie outside the training data: see in_domain.", outside)
