"""A model folder as an MLflow pyfunc that carries the code it was trained with."""

import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from reactorml.migrations import FORMAT_VERSION, migrate
from reactorml.stored import ModelCard
from reactorml.tracking.runs.source import code_hash, package_files
from reactorml.tracking.store.internals import trusting_requirements

CARD_FILE = "card.json"
MODEL_FOLDER = "artifacts/model"
SOURCE_FILE = "source.zip"
"""The package as it is, with which the model can be trained again."""
ABSOLUTE_IMPORT = re.compile(rb"^([ \t]*from )reactorml\b(?=[\w.]* import )", re.MULTILINE)

# There is no signature, because MLflow would drop the columns that it does not list and refuse
# whole numbers for real ones. The model checks its own input.
LOADER = '''"""Loads the model folder with the copy of reactorml in artifacts/code.zip."""

import sys
from pathlib import Path

import mlflow
import pandas as pd


class Model(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        sys.path.insert(0, str(Path(context.artifacts["code"]).resolve()))
        from {package}.workflows.pyfunc import ServedModel

        self.model = ServedModel(Path(context.artifacts["model"]))

    def predict(self, context, model_input: pd.DataFrame, params=None):
        return self.model.predict(model_input)


mlflow.models.set_model(Model())
'''


def save_pyfunc(
    files: Sequence[Path], card: ModelCard, libraries: Sequence[str], target: Path
) -> None:
    """Write the pyfunc of a model's `files` to `target`, requiring only MLflow and `libraries`."""
    import mlflow.pyfunc

    # Otherwise MLflow copies any uv.lock that it finds into the model.
    os.environ["MLFLOW_UV_AUTO_DETECT"] = "false"
    # Python imports a name once, so models that shared one would all run the first one's code.
    package = f"reactorml_{code_hash()}"
    with tempfile.TemporaryDirectory() as scratch, trusting_requirements():
        code, loader = Path(scratch, "code.zip"), Path(scratch, "loader.py")
        _archive(code, package, renamed_modules(package))
        loader.write_text(LOADER.format(package=package), encoding="utf-8")
        # MLflow would copy the whole folder, with whatever else the user keeps or links there.
        model = Path(scratch, "model")
        model.mkdir()
        for file in files:
            shutil.copyfile(file, model / file.name)
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(loader),
            artifacts={"model": str(model), "code": str(code)},
            signature=False,
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow", *libraries)],
            metadata=card.model_dump(include={"kind", "origin", "inputs", "outputs"}),
        )
    _archive(target / SOURCE_FILE, "reactorml", package_files())
    versioned = card.model_dump() | {"format_version": FORMAT_VERSION}
    (target / CARD_FILE).write_text(json.dumps(versioned), encoding="utf-8")


def parse_card(content: bytes) -> ModelCard:
    """Read a pyfunc's `CARD_FILE`, or raise ValueError. That of format 1 states no version."""
    try:
        card = json.loads(content)
        migrate(card.get("format_version", 1), card)
    except (AttributeError, KeyError) as error:
        raise ValueError("not a card") from error
    return ModelCard.model_validate(card)


def renamed_modules(package: str) -> dict[str, bytes]:
    """Return reactorml's modules, importing each other from `package` instead."""
    return {
        path: ABSOLUTE_IMPORT.sub(rb"\g<1>" + package.encode(), text)
        for path, text in package_files().items()
        if path.endswith(".py")
    }


def _archive(path: Path, package: str, files: Mapping[str, bytes]) -> None:
    """One file, because a server takes a request for each, and the package has hundreds."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(f"{package}/{name}", content)
