"""The files that describe the checkout must agree with the code and the lock."""

import ast
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from reactorml.files.settings import load_settings
from reactorml.tracking.runs.provenance import LIBRARIES
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.surrogate.train_settings import TrainSettings

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
PIPELINES = [ROOT / "dvc.yaml", *ROOT.glob("projects/*/dvc.yaml")]
WORKFLOWS = {
    "simulate wires": "reactorml.workflows.flux.simulate",
    "flux cluster": "reactorml.workflows.flux.cluster",
    "flux train": "reactorml.workflows.flux.train",
    "flux check": "reactorml.workflows.flux.check",
    "flux convert-beavrs": "reactorml.workflows.flux.beavrs",
    "simulate fuel": "reactorml.workflows.surrogate.simulate",
    "surrogate train": "reactorml.workflows.surrogate.train",
    "surrogate propagate": "reactorml.workflows.uq.propagate",
    "surrogate assimilate": "reactorml.workflows.uq.assimilate",
    "simulate startup": "reactorml.workflows.rules.simulate",
    "rules mine": "reactorml.workflows.rules.mine",
}
# These write to MLflow or to the screen, or move work elsewhere, and cannot change an output.
NO_EFFECT = {
    "reactorml.workflows.shared.recording",
    "reactorml.runner.scheduler",
    *(f"reactorml.tracking.{path.stem}" for path in SOURCE.glob("reactorml/tracking/*.py")),
    "reactorml.errors",
    "reactorml.progress",
}
# Its functions each import one study's model, and a workflow also imports the one that it takes.
BY_KIND = "reactorml.api.models"


def read_yaml(path):
    return YAML(typ="safe").load(path)


def source_files(module, found):
    """Add to `found` the file of a module, and those of all that it imports from the package."""
    path = SOURCE.joinpath(*module.split(".")).with_suffix(".py")
    package = path.with_suffix("") / "__init__.py"
    if package.is_file() and "\nfrom " in package.read_text():
        path = package
    if path.is_file() and path not in found and module not in NO_EFFECT:
        found.add(path)
        tree = ast.parse(path.read_bytes())
        for node in tree.body if module == BY_KIND else ast.walk(tree):
            if isinstance(node, ast.ImportFrom):
                for name in (node.module, *(f"{node.module}.{name.name}" for name in node.names)):
                    source_files(name, found)
    return found


def computing_stages():
    for pipeline in PIPELINES:
        for name, stage in read_yaml(pipeline)["stages"].items():
            if "outs" in stage:
                yield pytest.param(pipeline.parent, stage, id=f"{pipeline.parent.name}:{name}")


@pytest.mark.parametrize(("folder", "stage"), list(computing_stages()))
def test_a_stage_depends_on_the_source_it_uses_and_no_other(folder, stage):
    used = source_files(WORKFLOWS[" ".join(stage["cmd"].split()[1:3])], set())
    declared = [(folder / path).resolve() for path in stage["deps"] if "src/" in path]
    assert used
    missing = [path for path in used if not any(map(path.is_relative_to, declared))]
    assert not missing
    unused = [path for path in declared if not any(file.is_relative_to(path) for file in used)]
    assert not unused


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
            and wanted.get("version") in (None, package["version"])
        )
        if package["name"] != "reactorml":
            locked.add(f"{package['name']}=={package['version']}")
        waiting += package.get("dependencies", [])
        for extra in wanted.get("extra", []):
            waiting += package["optional-dependencies"][extra]
    pip = read_yaml(ROOT / "conda.yaml")["dependencies"][-1]["pip"]
    assert {line.split(" ;")[0] for line in pip} == locked
