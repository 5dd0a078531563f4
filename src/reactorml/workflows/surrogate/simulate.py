"""`reactorml simulate fuel`: a sample of runs of the built-in rod."""

import logging
from pathlib import Path

import pandas as pd
from pydantic import Field

from reactorml.errors import InputError
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.priors import read_priors
from reactorml.files.tables.io import write_table
from reactorml.names import match_heading, suggestion
from reactorml.priors import Priors, SamplingMethod
from reactorml.simulators.fuel_rod import OUTPUT, TRAINING_PRIORS, FuelRod, RodSettings
from reactorml.workflows.surrogate.sample import SampleSettings

logger = logging.getLogger(__name__)


class FuelSettings(SampleSettings, RodSettings):
    """A sample of the rod's runs; by default the paper's."""

    size: int = Field(10_000, ge=1, le=3_000_000, description="Number of runs.")
    method: SamplingMethod = Field("random", description="random, lhs (Latin hypercube) or sobol.")
    priors: Path | None = Field(None, description="A PRIORS file. By default, the paper's ranges.")


def simulate_fuel(out: Path, settings: FuelSettings) -> None:
    """Write the 16 inputs, the centre temperature and the origin of each run to `out`."""
    refuse_overwriting([settings.priors], out)
    rod = FuelRod(settings)
    priors = read_priors(settings.priors) if settings.priors else Priors(TRAINING_PRIORS)
    for name in [*priors.names, *priors.fixed, *priors.labels]:
        if match_heading(name, rod.inputs) is None:
            cure = suggestion(name, rod.inputs) or f" Its inputs are {', '.join(rod.inputs)}."
            raise InputError(f"{settings.priors}: the rod has no input '{name}'.{cure}")

    design = priors.sample(settings.size, settings.method, settings.seed)
    design.index += 1
    design.attrs["source"] = f"The sample of {settings.priors or 'the training priors'}"
    runs = pd.DataFrame(rod.cases(design), index=design.index, columns=rod.inputs)
    runs.attrs = design.attrs
    runs[OUTPUT] = rod.predict(runs)[OUTPUT]
    write_table(runs.assign(origin="simulated"), out)
    logger.info("Wrote %d simulated runs of the fuel rod to %s.", len(runs), out)
