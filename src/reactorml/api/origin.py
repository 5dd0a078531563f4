"""Whether a table's data are measured, simulated or synthetic."""

from typing import cast, get_args

import pandas as pd

from reactorml.names import match_name
from reactorml.stored import Origin


def stated_origin(table: pd.DataFrame, otherwise: Origin) -> Origin:
    """The least real of the origins that the table's `origin` column states."""
    column = match_name("origin", table.columns)
    stated = {str(value).strip().lower() for value in table[column].unique()} if column else set()
    found = (origin for origin in reversed(get_args(Origin)) if origin in stated)
    return cast(Origin, next(found, otherwise))
