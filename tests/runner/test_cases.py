"""What a case is given, and mistakes in giving it."""

import shlex
import sys
from pathlib import Path

import pytest

from reactorml.errors import InputError
from tests.runner.evaluating import SIM, design, run

pytestmark = pytest.mark.usefixtures("code")


def test_an_openfoam_style_folder():
    Path("rod/system").mkdir(parents=True)
    Path("rod/empty").mkdir()
    foam = b"a\r\n{\r\n q {x:.2e}; r $x; s ${x}; t 3{0}; u {v 1;} {{x}} \xb0\r\n}\r\n"
    Path("rod/system/dict").write_bytes(foam)
    Path("rod/mesh").write_bytes(b"\0{x}\xff")
    Path("rod/Allrun").write_text(
        "#!/bin/sh\nprintf '# Field extrema\\n# Time\\tmax(T)\\n1\\t9\\n2\\t{x}\\n' > T.dat\n"
        "echo 'gap 1'; echo 'gap {x}D-1'\n"
    )
    Path("rod/Allrun").chmod(0o755)
    design(7)
    read = {
        "named": {"file": "T.dat", "column": "max(T)"},
        "counted": {"file": "T.dat", "column": 2},
        "gap": {"regex": r"gap (\S+)"},
    }
    options = {"templates": [Path("rod")], "read": read}
    assert run("./Allrun", **options).iloc[0].tolist() == [7, 7, 7, 0.7]
    (case,) = Path("reactorml-cases").glob("[!.]*")
    filled = foam.replace(b"{x:.2e}", b"7.00e+00").replace(b"{{x}}", b"{x}")
    assert (case / "system/dict").read_bytes() == filled
    assert (case / "mesh").read_bytes() == b"\0{x}\xff"
    assert (case / "empty").is_dir()
    Path("rod/Allrun").write_text(Path("rod/Allrun").read_text().replace("D-1", "D1"))
    assert run("./Allrun", **options).gap.tolist() == [70]


def test_values_stay_single_arguments_and_results_stay_in_their_case():
    Path("design.csv").write_text('label,mesh\n"a b; $(c)",007\n')
    Path("sim.py").write_text(
        "import json, sys\njson.dump({'a': len(sys.argv[1]), 'b': len(sys.argv[2])}, "
        "open(sys.argv[3], 'w'))"
    )
    Path("r.json").write_text("trial")
    command = f"{shlex.quote(sys.executable)} sim.py {{label}} {{mesh}} r.json"
    assert run(command, results=Path("r.json"))[["a", "b"]].iloc[0].tolist() == [9, 3]
    assert Path("r.json").read_text() == "trial"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sh sim.sh {xx}", "Did you mean 'x'"),
        ("sh sim.sh 1", "nor a template uses x"),
        ("sh sim.sh {x:q}", "format 'q'"),
        ("no-such-solver {x}", "no program"),
        ("./sim.sh {x}", "chmod"),
        ("sh sim.sh {x} > log", "without a shell"),
    ],
)
def test_mistakes_are_reported_before_anything_runs(command, message):
    with pytest.raises(InputError, match=message):
        run(command)
    assert not Path("reactorml-cases").exists()


def test_all_cases_failing_shows_the_log():
    design(3)
    Path("fail3").touch()
    with pytest.raises(InputError, match=r"(?s)exit status 3.*diverged"):
        run()
    assert not Path("o.csv").exists()


def test_a_shared_file_that_the_code_writes_is_reported():
    Path("calls").touch()
    with pytest.raises(InputError, match="calls changed"):
        run(f"{SIM} calls", jobs=1)


def test_a_copy_of_a_finished_case_is_a_template_like_any_other():
    design(2)
    run()
    (case,) = Path("reactorml-cases").glob("[!.]*")
    design(3)
    assert run(templates=[case.rename("copy")], verbatim=["*"]).y.tolist() == [6]


@pytest.mark.parametrize("spec", [".2f", "10.1e", ".2", "+.1g", ".0f", "f", "g", "012.3f", ""])
def test_the_table_holds_what_the_code_received(spec):
    design(0.104, 1234.56789, 0.00019, 7)
    runs = run(f"printf 'y = %s' {{x:{spec}}}")
    assert runs.x.tolist() == runs.y.tolist()


def test_formats_of_one_column_must_agree():
    design(1.26, 900.5)
    assert run("sh -c 'echo y = $1' title-{x:.0f} {x}").x.tolist() == [1.26, 900.5]
    design(1.26, 2.5)
    with pytest.raises(InputError, match=r"receive x = 2\.5 .* and 2\.0"):
        run("sh -c 'echo y = $1' {x:.0f} {x}")
