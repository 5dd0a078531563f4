"""`surrogate suggest`: a table of the cases to run next."""

import logging
from pathlib import Path

from reactorml.api.campaign import suggestion
from reactorml.api.campaign.settings import SuggestSettings
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import write_table
from reactorml.frames import units_of

logger = logging.getLogger(__name__)


def suggest(
    model: str,
    priors: Path,
    out: Path,
    settings: SuggestSettings,
    runs: Path | None = None,
    measurements: Path | None = None,
    covariance: Path | None = None,
) -> None:
    """Write a row a case and a column an input to `out`."""
    refuse_overwriting([model, priors, runs, measurements, covariance], out)
    cases = suggestion.suggest(
        model,
        priors,
        runs=runs,
        measurements=measurements,
        covariance=covariance,
        settings=settings,
    )
    write_table(cases, out, units_of(cases))
    logger.info("Wrote %d cases to %s, the most useful first.", len(cases), out)
