"""`surrogate predict`: outputs and intervals for a table of cases."""

import logging
from pathlib import Path

from reactorml.api.surrogates import load_surrogate
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import write_table
from reactorml.reports.page.wording import count
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.surrogate.model import MAX_PREDICTIONS, Surrogate
from reactorml.workflows.surrogate.loading import read_cases

logger = logging.getLogger(__name__)


def predict(model: str, table: Path, out: Path, settings: RodSettings) -> None:
    """Predict the rows of `table` with a surrogate or the built-in rod, into `out`."""
    refuse_overwriting([model, table], out)
    _, predictor = load_surrogate(model, settings)
    choices = predictor.choices if isinstance(predictor, Surrogate) else {}
    numeric = [name for name in predictor.inputs if name not in choices]
    cases = read_cases(table, numeric, MAX_PREDICTIONS // len(predictor.outputs))
    predicted = predictor.predict(cases)
    write_table(predicted, out)
    logger.info("Wrote %s to %s.", count(len(predicted), "row"), out)
    if outside := int((~predicted["in_domain"]).sum()):
        logger.warning("%d of them lie outside the model's domain: see in_domain.", outside)
