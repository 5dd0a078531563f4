import math

import pandas as pd
import pytest

from reactorml.frames import as_numbers
from reactorml.frames.numbers import read_number, read_numbers

SPELLINGS = {
    "1.2345-103": 1.2345e-103,
    "-.5+101": -0.5e101,
    "1.5D+03": 1500,
    "1.5q-1": 0.15,
    "1.4326 E+03": 1432.6,
    "1.0E 03": 1000,
    "\u22122e\u22121": -0.2,
    "+7.": 7,
}


def test_one_value_and_a_column_are_read_alike():
    column = pd.DataFrame({"x": list(SPELLINGS)})
    assert [read_number(text) for text in SPELLINGS] == list(SPELLINGS.values())
    assert read_numbers(column["x"]).tolist() == list(SPELLINGS.values())
    assert as_numbers(column, "x").tolist() == list(SPELLINGS.values())


@pytest.mark.parametrize("text", ["12-345", "1.5-2", "1,5", "3 K", "1.2.3", "1_0", "", "nan", "1e"])
def test_a_number_is_read_whole_or_not_at_all(text):
    assert math.isnan(read_number(text))
    assert math.isnan(read_numbers(pd.Series([text, "1"]))[0])
