"""Reading a code's outputs."""

from pathlib import Path

import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.runner.results import named_values
from tests.runner.evaluating import design, failures, run

pytestmark = pytest.mark.usefixtures("code")


@pytest.mark.parametrize(
    "text",
    [
        'step = 1\n{\n "a": 1.5,\n "b": 200\n}\ndone',
        "a = 0\na = 1.5 W/m2\nb=2.0D+02;\n",
        "a=1.5 b=200",
        "a = 0.15 E+01 K\nb = 0.2E 03",
        "a b\n15.0 E-01 2 E+02",
        "a = 1.5 K, b = 200",
        "starting\na,b\n1.5,200\n",
        "# a  b\n 1.5  2e2\n",
        "a: 1.5\nb: 200\n",
        " a = 1.50000 +/- 0.00050\n b = 200 \u00b1 3 K\n",
        "a = 1.5+-2%, b = 2E+02 +/- 1.0E-01",
        "a = 1.5 # converged\nb = 200 K ! at the centre",
    ],
)
def test_usual_forms_of_outputs(text):
    assert {name: own.value for name, own in named_values(text).items()} == {"a": 1.5, "b": 200}


@pytest.mark.parametrize(
    "value", ["1,5", "*****", "nan", "1 2 3", "1e999", "1 200", "1.4 x10^3", "1.4 *10**3", "1.4 E3"]
)
def test_a_bad_last_value_is_not_replaced_by_an_earlier_one(value):
    assert pd.isna(named_values(f"b = 1\na = 1\na = {value}")["a"].value)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('echo "X = $1"; echo "y = 1$1"', {"y": [12]}),
        ('echo "X = 1$1"', {"X": [12]}),
        ('echo "x = $1"; echo a,b; echo 5,6', {"a": [5], "b": [6]}),
    ],
)
def test_echoed_inputs_are_not_outputs(script, expected):
    design(2)
    Path("sim.sh").write_text(script)
    assert run().to_dict("list") == {"x": [2]} | expected


def test_one_cases_remark_does_not_fail_the_others():
    Path("sim.sh").write_text('echo "y = $1"; if [ $1 = 3 ]; then echo "restarts = 1"; fi')
    assert run().to_dict("list") == {"x": [2, 3, 4], "y": [2, 3, 4]}


def test_outputs_given_twice_are_both_kept(reactorml):
    Path("one.csv").write_text("x\n1\n")
    command = r"--command=printf 'a = {x}\nb = 2\nc = 3\n'", "--outputs=a", "--outputs=c"
    reactorml("surrogate", "evaluate", "one.csv", "--out=both.csv", *command)
    assert list(pd.read_csv("both.csv")) == ["x", "a", "c"]


@pytest.mark.parametrize(
    ("old", "writes", "expected"),
    [
        ("y = 4\n", 'echo "y = $1" > out', [3, 4]),
        ("y = 4\n", 'echo "y = $1" >> out', [3, 4]),
        ("y,z1\n", 'echo "$1,0" >> out', [3, 4]),
    ],
)
@pytest.mark.parametrize("otherwise", [":", "echo diverged >> out"])
def test_a_result_that_came_with_the_template_is_none(old, writes, expected, otherwise):
    Path("out").write_text(old)
    Path("sim.sh").write_text(f"if [ $1 = 2 ]; then {otherwise}; else {writes}; fi")
    runs = run(templates=[Path("out")], results=Path("out"), outputs=["y"])
    assert pd.isna(runs.y[0]) and runs.y[1:].tolist() == expected


@pytest.mark.parametrize(
    ("printed", "regex", "expected"),
    [
        ("T = 1.4326 E+03", r"T = (\S+)", 1432.6),
        ("T = -1.4326E+03 K", r"([\d.]+) ?[EK]\+", -1432.6),
        ("T = 1432.6", r"T.*(\d+\.\d+)", 1432.6),
        ("T = 1.5-103", r"T = ([\d.]+)", 1.5e-103),
        ("step-12, 3.5,7", r"step-(\d+)", 12),
        ("step-12, 3.5,7", r", ([\d.]+)", 3.5),
        ("1.5E+031.25E+02", r"^(.{7})", 1500),
        ("T = 1432,6", r"T = (\d+)", None),
        ("T = 1.4 x 10^3", r"T = (\S+)", None),
    ],
)
def test_a_regex_reads_a_whole_number_or_none(printed, regex, expected):
    design(1)
    Path("sim.sh").write_text(f"echo '{printed}'")
    if expected is None:
        with pytest.raises(InputError, match="not a finite number"):
            run(read={"y": {"regex": regex}})
    else:
        assert run(read={"y": {"regex": regex}}).y.tolist() == [expected]


def test_fill_values_are_failures_unless_they_are_among_their_like():
    fills = ["-9999", "1e30", "-999.25", "9.96921e36", "-3.4028235e38", "99999", "9.999e99"]
    design(1200, *fills, 3.2e25)
    assert run("echo y = {x}").y.isna().tolist() == [False, *[True] * len(fills), False]
    assert "'y' is -9999" in failures()[0]
    assert run("echo y = {x}", fill_values=[1200]).y.isna().sum() == 1
    design(9000, 9999, 4e19, 1e20, 999)
    assert run("echo y = {x}").y.notna().all()


def test_outputs_come_in_one_unit_and_the_designs_units_stay():
    Path("design.csv").write_text("x,z\nmm,-\n1,a\n2,b\n3,c\n")
    Path("sim.sh").write_text("case $1 in 1) u=MPa;; 2) u=kPa;; 3) u=K;; esac; echo p = 500 $u")
    runs = run()
    assert list(runs) == ["x (mm)", "z", "p (MPa)"]
    assert runs["p (MPa)"][:2].tolist() == [500, 0.5]
    assert "is in K, which does not convert" in failures()[0]
