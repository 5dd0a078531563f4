import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.files.tables.matrix import read_matrix


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("4.5,-1\n-1,9\n", None),
        ("# from numpy\n4.5e+00 -1.0e+00\n-1.0e+00 9.0e+00\n", None),
        ("Covariance of the rods\n\n4,5;-1\n-1;9\n\n", None),
        ("a,b\n4.5,-1\n-1,9\n", ["a", "b"]),
        ("a,4.5,-1\nb,-1,9\n", ["a", "b"]),
        (",a,b\na,4.5,-1\nb,-1,9\n", ["a", "b"]),
        ("name,a,b\na,4.5,-1\nb,-1,9\n", ["a", "b"]),
        ("a,b\na,4.5,-1\nb,-1,9\n", ["a", "b"]),
        (",0,1\n0,4.5,-1\n1,-1,9\n", ["0", "1"]),
        ("0,1\n4.5,-1\n-1,9\n", ["0", "1"]),
    ],
)
def test_a_matrix_is_the_same_however_it_is_labelled(tmp_path, text, names):
    (tmp_path / "m.csv").write_text(text)
    matrix = read_matrix(tmp_path / "m.csv")
    np.testing.assert_array_equal(matrix.values, [[4.5, -1], [-1, 9]])
    assert matrix.names == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4,1\n1,9\n2,3\n", "3 rows and 2 columns"),
        ("4,\n1,9\n", "row 1.*both triangles"),
        ("4,1\n1,nine\n", "row 2.*'nine' is not a number"),
        (",a,b\nb,4,1\na,1,9\n", "same order"),
        ("#DIV/0!,1.5\n1.5,9\n", "row 1.*is not a number"),
        (",a,b\na,4,1\nb,1,9\nTotal,5,10\n", "no square of numbers"),
        (",a,b,note\na,4,1,old\nb,1,9,new\n", "no square of numbers"),
        ("\n", "holds 0"),
    ],
)
def test_what_is_no_matrix_is_refused(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "m.csv")
