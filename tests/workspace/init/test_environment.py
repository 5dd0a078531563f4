import inspect
import shutil
import subprocess
import sys
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pytest
from mlflow.utils.conda import _get_conda_env_name
from ruamel.yaml import YAML

from reactorml.errors import InputError
from reactorml.tracking.runs import source
from reactorml.workspace.init import environment
from reactorml.workspace.init.environment import pin, write_environment


def wheels(folder):
    return {path.name: path.read_bytes() for path in Path(folder, "vendor").iterdir()}


@pytest.fixture
def package(monkeypatch):
    """A small stand-in for the package's folder, which a test may edit."""
    folder = Path("package").resolve()
    shutil.copytree(source.PACKAGE / "reports/page/templates", folder / "templates")
    (folder / "__init__.py").write_text("")
    monkeypatch.setattr(source, "PACKAGE", folder)
    for module, name in product((source, environment), ("package_files", "code_hash")):
        monkeypatch.setattr(module, name, inspect.unwrap(getattr(module, name)))  # not cached
    return folder


def test_conda_yaml_takes_reactorml_from_a_valid_wheel_and_pins_the_rest(package):
    write_environment(Path("w"))
    wheel, *pins = YAML().load(Path("w/conda.yaml"))["dependencies"][-1]["pip"]
    assert f"mlflow=={version('mlflow')}" in pins
    assert not [line for line in pins if line.startswith(("reactorml", "pytest"))]
    # This checks each file against the wheel's RECORD.
    subprocess.run([sys.executable, "-m", "wheel", "unpack", Path("w", wheel)], check=True)
    (unpacked,) = Path().glob("reactorml-*+h*")
    assert (unpacked / "reactorml/templates/page.html").is_file()
    assert "MIT" in next(unpacked.glob("*/licenses/LICENSE")).read_text()


def test_only_equal_code_shares_an_environment(package):
    write_environment(Path("a"))
    write_environment(Path("b"))
    (package / "__init__.py").write_text("# changed")
    write_environment(Path("c"))
    a, b, c = (_get_conda_env_name(f"{folder}/conda.yaml") for folder in "abc")
    assert a == b != c
    assert wheels("a") == wheels("b")


def test_pin_warns_of_an_upgrade_and_then_records_it(package, caplog):
    with pytest.raises(InputError, match="reactorml init"):
        pin(Path("w"), check=False)
    write_environment(Path("w"))
    pin(Path("w"), check=True)
    assert "not the reactorml" not in caplog.text
    before = wheels("w")
    (package / "__init__.py").write_text("# changed")
    pin(Path("w"), check=True)
    assert "not the reactorml" in caplog.text
    assert wheels("w") == before
    pin(Path("w"), check=False)
    (name,) = wheels("w")
    assert name not in before
    assert name in Path("w/conda.yaml").read_text()
