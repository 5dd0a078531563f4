"""The columns of a table of runs: which hold numbers, which name runs, which are responses."""

import re

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reactorml.errors import InputError
from reactorml.frames import find_column, refuse_cells, source_of, text_cells
from reactorml.frames.numbers import is_missing, read_numbers
from reactorml.names import match_heading, name_key, split_heading
from reactorml.surrogate.families.linear import Ridge

# However it is written, and with or without a unit after it.
_NUMBER_LIKE = r"[-+\x{2212}]?[.,]?\d[\d.,' ]*([eEdD]?[-+]\d\d?\d?|[eEdD]\d+)?\s*(\D{1,8}\d?)?"
_ID_NAME = re.compile(
    r"(eval(uation)?|run|case|sample|sim(ulation)?|job|trial|row|reali[sz]ation|iter(ation)?)"
    r"(id|no|nr|num|number|index)?|id|no|nr|index|idx|(random)?seed|unnamed\d*|"
)
_NEVER_INPUT = re.compile(r"(run|rep(eat|licate)?|(random)?seed)(id|no|nr|num|number|index)?")
NUMBER_SHARE = 0.2  # of a column's filled cells, from which the rest are mistakes
RESPONSE_ROWS = 1_000
RESPONSE_EXPLAINED = 0.9


class Columns:
    """A table whose columns are read as numbers once, with errors that name the cell.

    `numbers` holds each number column as floats (n_rows,), NaN where a cell is empty or is text.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.source = source_of(frame)
        self.frame = frame.rename(columns=str)
        self.names = list(self.frame.columns)
        if self.frame.columns.has_duplicates:
            name = self.frame.columns[self.frame.columns.duplicated()][0]
            raise InputError(f"{self.source}: two columns are named '{name}'. Rename one.")
        self.numbers: dict[str, np.ndarray] = {}
        self._text: dict[str, np.ndarray] = {}
        for name in self.names:
            self._read(name)

    def find(self, name: str) -> str:
        """The table's spelling of a column's name."""
        return find_column(self.frame, name)

    def find_all(self, pieces: list[str]) -> list[str]:
        """The distinct columns of a list that was split at commas, which a name may also hold."""
        most = 1 + max(name.count(",") for name in self.names)
        found = []
        while pieces:
            joined = {n: ",".join(pieces[:n]) for n in range(1, min(most, len(pieces)) + 1)}
            count = max((n for n in joined if match_heading(joined[n], self.names)), default=1)
            found.append(self.find(joined[count]))
            pieces = pieces[count:]
        return list(dict.fromkeys(found))

    def checked(self, name: str, cure: str) -> np.ndarray:
        """A column as floats, NaN where it is empty. Text is refused, with the `cure`."""
        if name in self._text:
            self.refuse(name, self._text[name], f"is not a plain number. {cure}")
        return self.numbers.get(name, np.full(len(self.frame), np.nan))

    def refuse(self, name: str, bad: np.ndarray, why: str) -> None:
        """Raise an InputError that names the first of the `bad` cells, if there is one."""
        refuse_cells(self.frame, name, bad, why)

    def words(self, name: str) -> np.ndarray:
        """Which cells of a column hold text that is no number."""
        return self._text.get(name, np.zeros(len(self.frame), bool))

    def is_id(self, name: str) -> bool:
        """Whether a column names or counts the runs."""
        key = bare_name(name)
        if key in ("evalid", "interface", "interfaceid"):
            return True
        named = bool(_ID_NAME.fullmatch(key))
        if name not in self.numbers:
            many = named and self.frame[name].nunique() > len(self.frame) / 4
            return many or bool(_NEVER_INPUT.fullmatch(key))
        values = self.numbers[name][np.isfinite(self.numbers[name])]
        # An "ID" that is not whole is an inner diameter, and a "case" of few values is a setting.
        if (values % 1).any():
            return False
        if _NEVER_INPUT.fullmatch(key):
            return True
        levels = np.unique(values)
        counts = len(levels) == len(values) > 0 and levels[0] in (0, 1)
        counts = counts and np.ptp(levels) == len(levels) - 1
        return bool(counts or (named and len(levels) > len(self.frame) / 4))

    def ids(self, outputs: list[str]) -> list[str]:
        """The columns that name or count the runs. A sweep of one input by 0, 1, 2... does not."""
        ids = [name for name in self.names if self.is_id(name)]
        varying = [
            name
            for name in self.numbers
            if name not in outputs
            and self.frame[name].nunique() > 1
            and not (name in ids and names_runs(name))
        ]
        return [name for name in ids if [name] != varying]

    def _read(self, name: str) -> None:
        column = self.frame[name]
        if column.dtype.kind in "fiub" or pd.api.types.infer_dtype(column) == "boolean":
            values = column.to_numpy(dtype=float, na_value=np.nan)
            if not np.isnan(values).all():
                self.numbers[name] = values
            return
        cells = column.astype("string[pyarrow]").fillna("").str.strip()
        filled = ~np.asarray(is_missing(text_cells(column)))
        filled &= ~cells.str.fullmatch(r"(?i)[-+]?inf(inity)?").to_numpy(bool)
        number_like = cells.str.fullmatch(_NUMBER_LIKE).to_numpy(bool)
        self._text[name] = filled
        if number_like.sum() > NUMBER_SHARE * filled.sum():
            values = read_numbers(cells)
            self.numbers[name], text = values, filled & np.isnan(values)
            # One word among decimal commas leaves them all unread, and it is the one to name.
            words = text & np.isnan(read_numbers(cells.str.replace(",", ".")))
            self._text[name] = words if words.any() else text


def names_runs(name: str) -> bool:
    """Whether a heading is one such as `run`, `case` or `id`."""
    return bool(_ID_NAME.fullmatch(bare_name(name)))


def bare_name(name: str) -> str:
    """A heading without its unit, punctuation and letter case."""
    return re.sub(r"[%#:.]", "", name_key(split_heading(name)[0]))


def response_like(x: np.ndarray) -> np.ndarray:
    """Which columns of `x` (n_rows, n_inputs) the columns before them all but determine.

    Tables put responses after variables, which tells the effect from its causes. Normal scores
    make the test blind to skew, and leave-one-out errors keep it honest on few rows.
    """
    ranks = pd.DataFrame(x[:: -(-len(x) // RESPONSE_ROWS)]).rank().to_numpy()
    scores = ndtri(ranks / (len(ranks) + 1))
    found = np.zeros(x.shape[1], bool)
    # With fewer than two rows a term, some column fits by chance.
    for column in range(1, min(x.shape[1], len(scores) // 4 + 1)):
        before, own = scores[:, :column], scores[:, column]
        errors = Ridge(np.hstack([before, before**2])).fit(own).errors
        found[column] = np.mean(errors**2) < (1 - RESPONSE_EXPLAINED) * own.var() - 1e-12
    return found
