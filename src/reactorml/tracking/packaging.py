"""A model folder as an MLflow pyfunc that carries the code it was trained with."""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from reactorml.stored import ModelCard

PACKAGE = Path(__file__).parents[1]
CARD_FILE = "card.json"
MODEL_FOLDER = "artifacts/model"
ABSOLUTE_IMPORT = re.compile(r"^(\s*from )reactorml\b(?=[\w.]* import )", re.MULTILINE)

# There is no signature, because MLflow would drop the columns that it does not list and refuse
# whole numbers for real ones. The model checks its own input.
LOADER = '''"""Loads the model folder with the copy of reactorml under code/."""

from pathlib import Path

import mlflow
import pandas as pd


class Model(mlflow.pyfunc.PythonModel):
    def load_context(self, context):
        from {package}.workflows.serving import load_model

        self.model = load_model(Path(context.artifacts["model"]))

    def predict(self, context, model_input: pd.DataFrame, params=None):
        return self.model.predict(model_input)


mlflow.models.set_model(Model())
'''


def save_pyfunc(folder: Path, card: ModelCard, libraries: Sequence[str], target: Path) -> None:
    """Write the pyfunc of a model folder to `target`, requiring only MLflow and `libraries`."""
    import mlflow.pyfunc

    # Otherwise MLflow copies any uv.lock that it finds into the model.
    os.environ["MLFLOW_UV_AUTO_DETECT"] = "false"
    with tempfile.TemporaryDirectory() as scratch:
        package = copy_package(PACKAGE, Path(scratch))
        loader = Path(scratch, "loader.py")
        loader.write_text(LOADER.format(package=package.name), encoding="utf-8")
        # MLflow keeps an artifact's own name, and the folder may have any.
        model = shutil.copytree(folder, Path(scratch, "model"))
        mlflow.pyfunc.save_model(
            str(target),
            python_model=str(loader),
            artifacts={"model": str(model)},
            signature=False,
            code_paths=[str(package)],
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow", *libraries)],
            metadata=card.model_dump(include={"kind", "origin", "inputs", "outputs"}),
        )
    # Unlike pydantic's JSON, Python's gives a NaN back.
    (target / CARD_FILE).write_text(json.dumps(card.model_dump()), encoding="utf-8")


def copy_package(package: Path, parent: Path) -> Path:
    """Copy the package's modules into `parent`, under a name that holds a hash of their text.

    Python imports a name once, so models that shared one would all run the first one's code.
    """
    sources = {
        path.relative_to(package).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(package.rglob("*.py"))
    }
    name = f"reactorml_{hashlib.sha256(repr(sources).encode()).hexdigest()[:16]}"
    for relative, text in sources.items():
        path = parent / name / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(ABSOLUTE_IMPORT.sub(rf"\g<1>{name}", text), encoding="utf-8")
    return parent / name
