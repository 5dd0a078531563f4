"""Registered models behind `mlflow models serve`, and in MLflow's own loader."""

import os
import shutil
import subprocess
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests

from reactorml.rules.model import TABLE
from reactorml.tracking.runs.source import PACKAGE

ANSWERS = {"flux": "flux.csv", "surrogate": "surrogate.csv", "rules": "rules/occurrences.csv"}
LINEAR = "--outputs=y", "--set=candidates=linear", "--jobs=1"


def write_runs(path):
    generator = np.random.default_rng(0)
    runs = pd.DataFrame(generator.random((200, 2)), columns=["a", "b [m/s]"])
    runs.assign(y=runs @ [1, 2] + generator.normal(0, 0.01, 200)).to_csv(path, index=False)


@pytest.fixture(scope="module")
def trained(reactorml, tmp_path_factory):
    """A store with a champion of each kind, a question `KIND-in.csv`, and the command's answer."""
    folder = tmp_path_factory.mktemp("served-models")

    def run(*arguments):
        reactorml(*arguments, cwd=folder)

    sizes = "--set=cycles=24", "--set=points=40", "--set=positions=B3,C5"
    run("simulate", "wires", *sizes, "--out=scans.csv")
    run("flux", "train", "scans.csv", "--model=gp", "--jobs=1", "--out=trained/flux")
    (folder / "flux-in.csv").write_text("assembly,bank_position\nB3,600\nC5,612.5\n")
    run("flux", "predict", "models:/flux@champion", "flux-in.csv", "--out=flux.csv")

    write_runs(folder / "runs.csv")
    run("surrogate", "train", "runs.csv", *LINEAR, "--out=trained/surrogate")
    (folder / "surrogate-in.csv").write_text("case,b [m/s],a\nin,0.5,0.25\nout,1,7\n")
    model = "models:/surrogate@champion"
    run("surrogate", "predict", model, "surrogate-in.csv", "--out=surrogate.csv")

    generator = np.random.default_rng(0)
    pump = (generator.random(4000) < 0.02).cumsum() % 2
    level = np.roll(pump, 3) + generator.normal(0, 0.01, 4000)
    log = pd.DataFrame({"time": range(4000), "pump": pump, "level": level.round(6)})
    log[:3000].to_csv(folder / "log.csv", index=False)
    log[3000:].to_csv(folder / "rules-in.csv", index=False)
    run("rules", "mine", "log.csv", "--jobs=1", "--out=trained/rules")
    run("rules", "match", "models:/rules@champion", "rules-in.csv", "--out=rules")
    return folder


@pytest.mark.parametrize("kind", ANSWERS)
@pytest.mark.parametrize("manager", ["local", "uv"])
def test_a_served_model_answers_as_its_command(trained, model_server, uv, tmp_path, kind, manager):
    programs = Path(sys.executable if manager == "local" else uv).parent
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment |= {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_ENV_ROOT": str(tmp_path / "environments"),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "TMPDIR": str(tmp_path),
    }
    question, expected = trained / f"{kind}-in.csv", pd.read_csv(trained / ANSWERS[kind])
    assert len(expected) > 1
    if kind == "rules":
        expected["batch"] = TABLE  # the command names it after its file
    options = "-m", f"models:/{kind}@champion", "--env-manager", manager
    with model_server(*options, cwd=trained, env=environment) as url:
        table = pd.read_csv(question)
        for request in (
            {"json": {"dataframe_records": table.to_dict("records")}},
            {"json": {"dataframe_split": table.to_dict("split", index=False)}},
            {"data": question.read_bytes(), "headers": {"Content-Type": "text/csv"}},
        ):
            answer = pd.DataFrame(requests.post(url, **request).json()["predictions"])
            as_file = pd.read_csv(StringIO(answer.to_csv(index=False)))
            pd.testing.assert_frame_equal(as_file, expected, check_dtype=False, rtol=1e-9)

        needed = table.columns[-1]
        refused = requests.post(
            url, json={"dataframe_records": table.drop(columns=needed).to_dict("records")}
        )
        assert refused.status_code == 400
        assert needed in refused.json()["message"]

    if manager == "uv":
        installed = {path.name for path in tmp_path.glob("environments/**/site-packages/*")}
        assert "mlflow" in installed
        assert not installed & {"reactorml", "tensorflow", "numba", "dvc"}
        shutil.rmtree(tmp_path / "environments")


def test_a_registered_model_opens_on_python_3_15_with_its_requirements_alone(trained, uv):
    if subprocess.run([uv, "python", "find", "3.15"], capture_output=True).returncode:
        pytest.skip("Python 3.15 is not installed")
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    program = """if True:
        import sys, mlflow, pandas
        assert sys.version_info[:2] == (3, 15)
        model = mlflow.pyfunc.load_model(sys.argv[1])
        model.predict(pandas.read_csv(sys.argv[2])).to_csv("answer.csv", index=False)"""
    for kind, answer in ANSWERS.items():
        (pyfunc,) = trained.glob(f"mlruns/{kind}/*/artifacts/models/{kind}")
        alone = ["--isolated", "--no-project", "--with-requirements", pyfunc / "requirements.txt"]
        arguments = ["-c", program, pyfunc, trained / f"{kind}-in.csv"]
        command = [uv, "run", "--python", "3.15", *alone, "python", *arguments]
        subprocess.run(command, env=environment, check=True)
        now, expected = (pd.read_csv(file) for file in ("answer.csv", trained / answer))
        columns = expected.columns.drop("batch", errors="ignore")
        pd.testing.assert_frame_equal(now[columns], expected[columns], rtol=1e-9)


def test_champion_and_challenger_each_run_their_own_code(reactorml):
    write_runs("runs.csv")
    for build, more in (("first", []), ("second", ["--set=refit=false"])):
        copy = shutil.copytree(PACKAGE, Path(build, "reactorml").resolve())
        with (copy / "surrogate/model.py").open("a") as source:
            source.write(
                "_predict = Surrogate.predict\n"
                f"Surrogate.predict = lambda *given: _predict(*given).assign(build={build!r})\n"
            )
        command = "surrogate", "train", "runs.csv", *LINEAR, *more, f"--out={build}-results"
        reactorml(*command, env={"PYTHONPATH": str(copy.parent)})
        shutil.rmtree(build)
    program = """if True:
        import mlflow, pandas
        aliases = "champion", "challenger"
        models = [mlflow.pyfunc.load_model(f"models:/surrogate@{alias}") for alias in aliases]
        for model in models * 2:
            print(model.predict(pandas.read_csv("runs.csv"))["build"][0])"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["first", "second"] * 2
