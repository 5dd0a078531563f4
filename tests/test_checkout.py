"""The files that describe the checkout must agree with the code and the lock."""

import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from reactorml.files.settings import load_settings
from reactorml.tracking.runs.provenance import LIBRARIES
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.surrogate.train_settings import TrainSettings
from scripts.stage_sources import PIPELINES, dependencies, study_of

ROOT = Path(__file__).parents[1]


def read_yaml(path):
    return YAML(typ="safe").load(path)


@pytest.mark.parametrize("pipeline", PIPELINES, ids=lambda path: path.parent.name)
def test_a_stage_depends_on_the_source_it_uses_and_on_no_other_study(pipeline):
    """If this fails, run `make stages`."""
    allowed = {"safari": {"flux"}, "beavrs": {"flux"}, "startup": {"rules"}}
    for name, stage in read_yaml(pipeline)["stages"].items():
        if "outs" not in stage:
            continue
        declared = [(pipeline.parent / path).resolve() for path in stage["deps"] if "src/" in path]
        assert declared == dependencies(" ".join(stage["cmd"].split()[1:3])), name
        files = [file for path in declared for file in (path, *path.rglob("*.py"))]
        project = pipeline.parent.name if pipeline.parent != ROOT else name.partition("_")[0]
        studies = set(map(study_of, files)) - {None}
        assert studies <= allowed.get(project, {"surrogate", "uq", "campaign"}), name


@pytest.mark.parametrize(
    ("project", "kind"), [("ifa432", TrainSettings), ("startup", MineSettings)]
)
def test_a_baseline_uses_the_papers_method_and_is_not_registered(project, kind):
    settings = load_settings(kind, f"{ROOT / 'params.yaml'}:{project}.paper", [])
    assert (settings.method, settings.registers) == ("paper", False)


def test_a_run_records_the_version_of_each_required_library():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {line.partition(">")[0] for line in required} == set(LIBRARIES)


def test_conda_yaml_pins_what_the_lock_does():
    """If this fails, run `make conda.yaml`."""
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    locked, seen, waiting = set(), [], [{"name": "reactorml"}]
    while waiting:
        wanted = waiting.pop()
        if wanted in seen:
            continue
        seen.append(wanted)
        (package,) = (
            package
            for package in packages
            if package["name"] == wanted["name"]
            and wanted.get("version") in (None, package.get("version"))
        )
        if package["name"] != "reactorml":
            locked.add(f"{package['name']}=={package['version']}")
        waiting += package.get("dependencies", [])
        for extra in wanted.get("extra", []):
            waiting += package["optional-dependencies"][extra]
    pip = read_yaml(ROOT / "conda.yaml")["dependencies"][-1]["pip"]
    assert {line.split(" ;")[0] for line in pip} == locked
