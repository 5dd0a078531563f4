"""A model as MLflow calls it: tables as its server parses them, and answers that JSON can hold."""

import math
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from reactorml.api.models import load_model
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import read_card
from reactorml.tracking.store.internals import is_serving


class ServedModel:
    """The model in a folder, giving the answers that its command gives."""

    def __init__(self, folder: Path) -> None:
        self.kind = read_card(folder).kind
        self.model: Any = load_model(folder)

    def predict(self, given: Any) -> pd.DataFrame | list[dict[str, Any]]:
        """Return a table or, to MLflow's server, its rows."""
        try:
            table = _as_table(given)
            answer = self._match(table) if self.kind == "rules" else self.model.predict(table)
        except InputError as error:
            # The server hides the message of any other exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        return _json_rows(answer) if is_serving() else answer

    def _match(self, table: pd.DataFrame) -> pd.DataFrame:
        """Read a log as `rules match` does, from a file, so that dates and words mean the same."""
        from reactorml.files.outputs.swapping import SCRATCH
        from reactorml.files.rules.logs import read_log
        from reactorml.files.tables.io import write_table
        from reactorml.rules.model import TABLE

        rules, index = self.model, table.index
        if (isinstance(index, pd.DatetimeIndex) or index.name) and index.name not in table:
            table = table.reset_index()
        with tempfile.TemporaryDirectory(prefix=SCRATCH) as scratch:
            path = Path(scratch, f"{TABLE}.csv")
            write_table(table, path)
            try:
                log = rules.read(
                    lambda settings: read_log([path], settings, rules.events.signals),
                    rules.log_settings,
                )
            except InputError as error:
                raise InputError(str(error).replace(str(path), TABLE.capitalize())) from None
        return rules.match(log).occurrences()


def _as_table(given: Any) -> pd.DataFrame:
    try:
        table = pd.DataFrame(given) if not isinstance(given, pd.DataFrame) else given
    except TypeError, ValueError:
        table = pd.DataFrame()
    if table.empty or isinstance(table.columns, pd.RangeIndex):
        raise InputError(
            "Give a table with named columns and at least one row: a DataFrame or, over REST, "
            "dataframe_records, dataframe_split or CSV."
        )
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named '{twice}'. Keep one.")
    blank = table.isna().to_numpy()
    # pandas takes the first cell of such rows for their label, which shifts all the others.
    if (
        is_serving()
        and blank[:, -1].all()
        and table.dtypes.iloc[-1].kind == "f"
        and not table.index.equals(pd.RangeIndex(len(table)))
    ):
        raise InputError("The rows have more cells than the header. Remove their last commas.")
    empty = blank.all(axis=1)
    return table[~empty] if empty.any() and not empty.all() else table


def _json_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with None for what JSON cannot write: missing values and infinities."""
    columns = []
    for _, values in table.items():
        cells = values.tolist()
        for row in (values.isna() | values.isin([math.inf, -math.inf])).to_numpy().nonzero()[0]:
            cells[row] = None
        columns.append(cells)
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]
