"""`reactorml surrogate sample`: a design of cases drawn from priors."""

import logging
from pathlib import Path

from pydantic import Field

from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.priors import read_priors
from reactorml.files.tables.io import write_table
from reactorml.priors import SamplingMethod
from reactorml.settings import Settings

logger = logging.getLogger(__name__)


class SampleSettings(Settings):
    """How a design is drawn."""

    size: int = Field(1000, ge=1, description="Number of cases.")
    method: SamplingMethod = Field("lhs", description="random, lhs (Latin hypercube) or sobol.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the design.")


def sample(priors: Path, out: Path, settings: SampleSettings) -> None:
    """Write a row a case and a column a parameter to `out`."""
    refuse_overwriting([priors], out)
    prior = read_priors(priors)
    design = prior.sample(settings.size, settings.method, settings.seed)
    write_table(design, out, prior.units)
    logger.info("Wrote %d cases of %d parameters (%s) to %s.", *design.shape, settings.method, out)
