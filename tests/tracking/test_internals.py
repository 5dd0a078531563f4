"""What we assume of MLflow's internals agrees with its source, and stands in one module."""

import re

from mlflow.utils import mlflow_tags, validation

from reactorml.tracking.runs.source import PACKAGE
from reactorml.tracking.store import internals


def test_limits_and_tags_are_mlflows():
    assert internals.MAX_PARAMETER_LENGTH == validation.MAX_PARAM_VAL_LENGTH
    assert internals.MAX_TAG_LENGTH == validation.MAX_TAG_VAL_LENGTH
    assert internals.MAX_INPUT_TAG_LENGTH == validation.MAX_INPUT_TAG_VALUE_SIZE
    assert list(internals.TRAINING_VIEW) == [mlflow_tags.MLFLOW_EXPERIMENT_KIND]


def test_no_other_module_reaches_inside_mlflow():
    inside = re.compile(
        r"mlflow\.(utils|store|server|environment_variables)\b|(FROM|UPDATE|INTO) "
        r"(experiment|runs|model_version|registered_model)"
    )
    found = [path.name for path in PACKAGE.rglob("*.py") if inside.search(path.read_text())]
    assert found == ["internals.py"]
