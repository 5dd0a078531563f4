"""`surrogate evaluate`, with real subprocesses."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.runner.results import named_values
from reactorml.runner.settings import EvaluateSettings
from reactorml.surrogate.runs.table import TableSettings, prepare_runs
from reactorml.workflows.surrogate.evaluate import evaluate

CLI = [sys.executable, "-m", "reactorml", "surrogate", "evaluate", "design.csv", "--out", "o.csv"]
SIM = "sh sim.sh {x}"


@pytest.fixture(autouse=True)
def code(workspace, monkeypatch):
    """A code that doubles x and notes each call. Marker files make it fail or hang."""
    monkeypatch.setenv("HERE", str(workspace))
    Path("sim.sh").write_text(
        'echo "$1" >> "$HERE/calls"\n'
        'if [ -e "$HERE/fail$1" ]; then echo diverged >&2; exit 3; fi\n'
        'if [ -e "$HERE/hang$1" ]; then sleep 60 & echo $! > "$HERE/child"; wait; fi\n'
        'echo "x = $1"; echo "y = $(($1 * 2)) K"\n'
    )
    design(2, 3, 4)


def design(*values):
    Path("design.csv").write_text("x\n" + "".join(f"{value}\n" for value in values))


def run(command=SIM, prepare=False, collect=False, **options):
    settings = EvaluateSettings(command=command, **options)
    evaluate(Path("design.csv"), Path("o.csv"), settings, prepare, collect)
    return None if prepare else pd.read_csv("o.csv")


def failures():
    return pd.read_csv("o.failures.csv").reason.tolist()


def calls():
    return sorted(map(int, Path("calls").read_text().split()))


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def child_is_gone():
    try:
        return ") Z" in Path(f"/proc/{int(Path('child').read_text())}/stat").read_text()
    except FileNotFoundError, ProcessLookupError:
        return True


def test_only_new_cases_run_until_the_script_changes():
    assert run().to_dict("list") == {"x": [2, 3, 4], "y": [4, 6, 8]}
    design("4.0", 5, 2, 5)
    assert run(read={"z": {"regex": r"y = (\S+)"}}).z.tolist() == [8, 10, 4, 10]
    assert calls() == [2, 3, 4, 5]
    Path("sim.sh").write_text(Path("sim.sh").read_text().replace("* 2", "* 3"))
    assert run().y.tolist() == [12, 15, 6, 15]


def test_failures_are_recorded_trainable_and_retried_on_request():
    design(*range(2, 14))
    Path("fail3").touch()
    run()
    assert prepare_runs(read_table("o.csv"), TableSettings(outputs="y")).failed_x.tolist() == [[3]]
    ((row, reason, log),) = pd.read_csv("o.failures.csv").itertuples(index=False)
    assert (row, reason, Path(log).read_text()) == (3, "exit status 3", "diverged\n")
    Path("fail3").unlink()
    assert run().y.isna().sum() == 1
    assert run(retry_failed=True).y.notna().all()
    assert calls() == sorted([3, *range(2, 14)])
    assert pd.read_csv("o.failures.csv").empty


def test_a_time_out_kills_the_group_and_a_longer_one_retries():
    design(3)
    Path("hang3").touch()
    with pytest.raises(InputError, match="timed out after 1 s"):
        run(timeout=1)
    assert child_is_gone()
    Path("hang3").unlink()
    assert run(timeout=30).y.tolist() == [6]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_kill_leaves_no_orphan_and_loses_no_case(number):
    Path("hang3").touch()
    jobs = "2" if number == signal.SIGINT else "1"
    design(2, 3)
    process = subprocess.Popen(
        [*CLI, "--command", SIM, "--jobs", jobs],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: Path("child").exists() and Path("child").read_text())
    wait_until(lambda: list(Path("reactorml-cases").glob("*/.reactorml-outcome.json")))
    os.killpg(process.pid, number)
    assert process.wait(20) != 0
    wait_until(child_is_gone)
    Path("hang3").unlink()
    assert run().y.tolist() == [4, 6]
    assert calls() == [2, 3, 3]


def test_a_dvc_stage_rerun_repeats_nothing(workspace):
    stage = {"cmd": shlex.join([*CLI, "--command", SIM]), "deps": ["design.csv"], "outs": ["o.csv"]}
    Path("dvc.yaml").write_text(pd.Series({"stages": {"evaluate": stage}}).to_json())
    environment = os.environ | {"DVC_SITE_CACHE_DIR": str(workspace / "s"), "DVC_NO_ANALYTICS": "1"}

    def dvc(*arguments):
        subprocess.run([sys.executable, "-m", "dvc", *arguments], env=environment, check=True)

    dvc("init", "--no-scm")
    dvc("repro")
    design(5, 4, 3, 2)
    dvc("repro")
    assert pd.read_csv("o.csv").y.tolist() == [10, 8, 6, 4]
    assert calls() == [2, 3, 4, 5]


def test_a_job_array_runs_and_pending_cases_are_not_failures():
    store = Path("it's $(a) folder")
    run(prepare=True, cases=store, array_size=2)
    assert "#SBATCH --array=0-1\n" in Path("o.slurm.sh").read_text()
    with pytest.raises(InputError, match="None of these cases has ended"):
        run(collect=True, cases=store)
    for task, expected in [("0", [4, 8]), ("0", [4, 8]), ("1", [4, 6, 8])]:
        environment = os.environ | {"SLURM_ARRAY_TASK_ID": task}
        subprocess.run(
            ["bash", Path("o.slurm.sh").absolute()], env=environment, cwd="/", check=True
        )
        assert run(collect=True, cases=store).y.tolist() == expected
        assert pd.read_csv("o.failures.csv").empty
    assert calls() == [2, 3, 4]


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


def test_a_requeued_job_starts_in_a_clean_folder():
    design(5)
    Path("deck").write_text("{x}\n")
    Path("sim.sh").write_text(
        "if [ -e out ]; then exit 0; fi; echo 'y = 0' > out\n"
        'x=$(cat deck); echo 7 > deck; if [ -n "$STOP" ]; then kill $PPID; sleep 9; fi\n'
        'echo "y = $x" > out\n'
    )
    options = {"command": "sh sim.sh", "templates": [Path("deck")], "results": Path("out")}
    run(prepare=True, **options)
    for stop in ("1", "1", ""):
        environment = os.environ | {"SLURM_ARRAY_TASK_ID": "0", "STOP": stop}
        assert subprocess.run(["bash", "o.slurm.sh"], env=environment).returncode == len(stop)
    assert run(collect=True, **options).y.tolist() == [5]
    assert not list(Path("reactorml-cases/.clean").iterdir())


def test_a_code_that_exits_in_good_order_when_stopped_has_not_ended():
    design(5)
    Path("sim.sh").write_text("echo y = 0; kill $PPID; exit 0")
    with pytest.raises(InputError, match="None of these cases has ended"):
        run()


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


@pytest.mark.parametrize(
    ("script", "text", "module", "content"),
    [
        ("m.py", "import a; print('y =', a.k)", "b.py", "k = 4"),
        ("m.py", "from pack.c import k; print('y =', k)", "pack/c.py", "k = 4"),
        ("m.sh", '. "$(dirname "$0")/pack/k.sh"; echo y = $k', "pack/k.sh", "k=4"),
        (
            "m.py",
            "import os, sys; sys.path.append(os.path.join(sys.path[0], 'pack'))\n"
            "import c; print('y =', c.k)",
            "pack/c.py",
            "k = 4",
        ),
    ],
)
def test_editing_a_module_reruns_the_cases(script, text, module, content):
    design(1)
    Path("pack").mkdir()
    files = {script: f"# see plot.py\n{text}", "a.py": "from b import k", module: content}
    for name, code in files.items():
        Path(name).write_text(code)
    command = f"{shlex.quote(sys.executable) + ' -SB' if script == 'm.py' else 'sh'} {script} {{x}}"
    assert run(command).y.tolist() == [4]
    Path(module).write_text(content.replace("4", "5"))
    assert run(command).y.tolist() == [5]
    Path(module).write_text(content)
    Path("plot.py").write_text("print()")
    assert run(command).y.tolist() == [4]
    assert len(list(Path("reactorml-cases").glob("[!.]*"))) == 2


def test_outputs_come_in_one_unit_and_the_designs_units_stay():
    Path("design.csv").write_text("x,z\nmm,-\n1,a\n2,b\n3,c\n")
    Path("sim.sh").write_text("case $1 in 1) u=MPa;; 2) u=kPa;; 3) u=K;; esac; echo p = 500 $u")
    runs = run()
    assert list(runs) == ["x (mm)", "z", "p (MPa)"]
    assert runs["p (MPa)"][:2].tolist() == [500, 0.5]
    assert "is in K, which does not convert" in failures()[0]


@pytest.mark.parametrize("edited_first", [False, True])
def test_a_case_named_without_its_modules_counts_until_one_changes(edited_first):
    design(2)
    Path("sim.sh").write_text('echo "$1" >> "$HERE/calls"; echo y = 1; : "$HERE/later.sh"')
    run()
    # As release 0.1.0 left it: the job lists no templates, and the name holds no module.
    (job,) = Path("reactorml-cases").glob("*/.reactorml-job.json")
    Path("later.sh").write_text("k=1")
    job.write_text(job.read_text().replace('"templates": [], ', ""))
    if edited_first:
        os.utime("later.sh", (time.time() + 5,) * 2)
    run()
    assert len(calls()) == 1 + edited_first
    Path("later.sh").write_text("k=2")
    run()
    assert len(calls()) == 2 + edited_first
