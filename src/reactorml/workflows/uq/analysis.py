"""What the analyses of a model share: a run that is linked to its version."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion

from reactorml.api.models import REGISTRY_SCHEME, split_reference
from reactorml.api.surrogates import FUEL_ROD
from reactorml.api.uq.models import AnalysedModel
from reactorml.files.outputs.model_folder import model_hash
from reactorml.reports.page.content import Subject
from reactorml.settings import Settings
from reactorml.tracking.registry.checksums import HASH_TAG
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.shared.recording import RecordedRun, recorded_run

VERSION_TAG = "reactorml.surrogate"
UNREGISTERED = "surrogate"


def subject_of(reference: str, analysed: AnalysedModel, inputs: Sequence[Path]) -> Subject:
    """The files of an analysis, and what its model stands for."""
    what = f"a surrogate of {analysed.origin} runs" if analysed.folder else "the built-in simulator"
    return Subject(inputs, f"{reference}, {what}")


@contextmanager
def analysis_run(
    command: str,
    reference: str,
    analysed: AnalysedModel,
    *,
    settings: Settings,
    seed: int,
    inputs: Iterable[Path],
    origin: str | None = None,
) -> Iterator[RecordedRun]:
    """Record an analysis beside its model's trainings, tagged with the model's registry version.

    The version is found by the folder's hash, so a model given as a folder is linked too.
    `inputs` are the files other than the model's, and `origin` is by default the model's.
    """
    experiment, files = FUEL_ROD, list(inputs)
    tags = {"reactorml.analysed": reference}
    if analysed.folder:
        experiment, tags[HASH_TAG] = UNREGISTERED, model_hash(analysed.folder)
        versions: list[ModelVersion] = open_store().client.search_model_versions(
            f"tags.`{HASH_TAG}` = '{tags[HASH_TAG]}'", order_by=["name"]
        )
        if reference.startswith(REGISTRY_SCHEME):
            name, _ = split_reference(reference)
            versions = [version for version in versions if version.name == name]
        else:
            files.append(analysed.folder)
        if versions:
            experiment = versions[0].name
            tags[VERSION_TAG] = f"{REGISTRY_SCHEME}/{experiment}/{versions[0].version}"
    with recorded_run(
        command,
        settings=settings,
        seed=seed,
        inputs=files,
        origin=origin or analysed.origin,
        experiment=experiment,
    ) as run:
        run.log_tags(tags)
        yield run
