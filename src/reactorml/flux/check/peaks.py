"""The peaks of a check's wires."""

from dataclasses import replace

import pandas as pd

from reactorml.flux.bands.peaking import COLUMNS, summarise
from reactorml.flux.check.result import Check
from reactorml.flux.check.settings import CheckSettings
from reactorml.progress import track

DRAWS = 1000


def with_peaking(found: Check, settings: CheckSettings, seed: int) -> Check:
    """A check with each wire's peaking."""
    shapes = found.true_shapes
    rows = {
        row: summarise(*found.draws(row, DRAWS, seed), mixed=len(shape.probability) > 1)
        for row, shape in track(enumerate(shapes), "Peaking factors", len(shapes))
        if len(shape.z)
    }
    peaking = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    return replace(found, profiles=found.profiles.join(peaking))
