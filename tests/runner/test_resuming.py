"""Which cases run again: after a change, a failure, a kill or a requeued job."""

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
from reactorml.surrogate.runs.table import TableSettings, prepare_runs
from tests.runner.evaluating import SIM, calls, design, run

pytestmark = pytest.mark.usefixtures("code")

CLI = [sys.executable, "-m", "reactorml", "surrogate", "evaluate", "design.csv", "--out", "o.csv"]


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
