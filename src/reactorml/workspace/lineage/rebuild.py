"""The shell commands that train a registered version again, from what is still to be found.

They rely on no commit's params.yaml or data, since people train first and commit afterwards. The
settings come from the model's card, and each data file from wherever its hash is found.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from shlex import join, quote

from mlflow.entities import DatasetInput
from mlflow.entities.model_registry import ModelVersion

from reactorml.api.models import kind_named
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import ARRAYS, DESCRIPTION, MANIFEST
from reactorml.hashing import file_hash
from reactorml.stored import DataFile
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.registry.packaging import SOURCE_FILE
from reactorml.tracking.runs import provenance
from reactorml.tracking.runs.run import PATH_TAG
from reactorml.tracking.store.location import local_path
from reactorml.workflows import registering
from reactorml.workspace.lineage.repository import Held
from reactorml.workspace.lineage.whereabouts import Whereabouts

CODE = "code"


class Rebuild:
    """What made a version, and how to make it again.

    Attributes
    ----------
    tags : those of its run.
    committed : a commit in which DVC holds the model's folder, if there is one.
    data : each file, with its whereabouts in words.
    doubts : reasons why the commands may not give the same model.
    script : the commands, for `sh`. They work in a temporary folder, with a store of their own.
    """

    def __init__(self, entry: RegistryEntry, version: ModelVersion) -> None:
        self._entry, self._version, self.card = entry, version, entry.card(version)
        run = entry.client.get_run(version.run_id) if version.run_id else None
        self.tags: dict[str, str] = run.data.tags if run else {}
        self._jobs: str = run.data.params.get("settings.jobs", "") if run else ""
        self._typed = {
            (item.dataset.name, item.dataset.digest): _path_of(item)
            for item in (run.inputs.dataset_inputs if run and run.inputs else ())
        }
        self._whereabouts = Whereabouts(self.tags)
        self.committed: Held | None = None
        self.data: list[tuple[DataFile, str]] = []
        self.doubts: list[str] = []

        folder = re.sub(r"[^\w.-]", "_", f"rebuilt-{entry.name}-{version.version}")
        lines = [
            "set -e",
            f'out="$PWD"/{quote(folder)}',
            "work=$(mktemp -d)",
            """trap 'rm -rf "$work"' EXIT""",
            'cd "$work"',
            *self._libraries(),
            *self._code(),
            'export MLFLOW_TRACKING_URI="sqlite:///$work/mlflow.db"',
            *self._training(),
            *self._comparison(),
        ]
        self.script = "\n".join(["(", *lines, ")"])

    def _libraries(self) -> list[str]:
        """Put a Python with the recorded libraries first on the PATH."""
        now = provenance.library_versions()
        then = {name: self.tags.get(provenance.VERSION_PREFIX + name, now[name]) for name in now}
        start = "export MLFLOW_DISABLE_TELEMETRY=true DVC_NO_ANALYTICS=1"
        if then == now:
            return [f'{start} PATH={quote(str(Path(sys.executable).parent))}:"$PATH"']
        changed = ", ".join(f"{name} {then[name]}" for name in now if then[name] != now[name])
        self.doubts.append(f"It was made with {changed}. The commands install those, and need uv.")
        python = ".".join(then.pop("python").split(".")[:2])
        pins = (f"{name}=={number}" for name, number in then.items())
        return [
            join(["uv", "venv", "--quiet", "--python", python, "env"]),
            join(["uv", "pip", "install", "--quiet", "--python", "env", "--", *pins]),
            f'{start} PATH="$work/env/bin:$PATH"',
        ]

    def _code(self) -> list[str]:
        """Put the reactorml that made the version on PYTHONPATH."""
        if registering.COMMAND in (
            self.tags.get(key) for key in (provenance.COMMAND_NAME_TAG, "mlflow.runName")
        ):
            self.doubts.append(
                "Its folder was trained elsewhere and registered here. The code and libraries are "
                "those that registered it, which may not be those that trained it."
            )
        if commit := self.tags.get(provenance.CODE_COMMIT_TAG):
            for repository in self._whereabouts.repositories:
                if repository.has_commit(commit):
                    clone = repository.clone_commands(commit, CODE)
                    return [*clone, f'export PYTHONPATH="$work/{CODE}/src"']
        if provenance.CODE_HASH_TAG not in self.tags:
            self.doubts.append("Its code was not kept, so the commands use this reactorml.")
            return []
        uri = f"{self._version.source}/{SOURCE_FILE}"
        if local := local_path(uri):
            lines, archive = [], str(local)
        else:  # the server is the one in MLFLOW_TRACKING_URI, which may hold a password
            uri, archive = provenance.without_credentials(uri), SOURCE_FILE
            lines = [join(["mlflow", "artifacts", "download", "-u", uri, "-d", "."])]
        unpack = join(["python", "-m", "zipfile", "-e", archive, CODE])
        return [*lines, unpack, f'export PYTHONPATH="$work/{CODE}"']

    def _training(self) -> list[str]:
        """Fetch and check the data, write the settings, and train without registering."""
        card, settings = self.card, dict(self.card.settings)
        if settings.get("search_seconds"):
            self.doubts.append("search_seconds made its tuning depend on the clock.")
        places, fetching = self._data()
        arguments: list[str] = []
        for file in card.data:
            if file.option in settings:
                settings[file.option] = places[file.name, file.sha256]
            else:
                arguments += filter(None, (file.option, places[file.name, file.sha256]))
        arguments += ["--params", "settings.yaml", "--seed", str(card.seed)]
        arguments += ["--jobs", self._jobs] if self._jobs.isdigit() else []
        command = ["python", "-m", "reactorml", *kind_named(card.kind).command.split(), *arguments]
        return [
            *fetching,
            _check_hashes({place: digest for (_, digest), place in places.items()}),
            f"printf '%s\\n' {quote(json.dumps(settings, ensure_ascii=False))} > settings.yaml",
            f'{join(command)} --set register=false --out "$out"',
        ]

    def _data(self) -> tuple[dict[tuple[str, str], str], list[str]]:
        """Where each file goes, by its name and hash, and the commands that put it there."""
        files = {(file.name, file.sha256): file for file in self.card.data}
        namesakes, places, lines = Counter(name for name, _ in files), {}, []
        for number, (key, file) in enumerate(files.items(), 1):
            # A file's name can name its cycle or batch, so files that share one get a folder each.
            folder = f"data/{number}" if namesakes[file.name] > 1 else "data"
            places[key] = f"{folder}/{Path(file.name).name}"
            typed = self._typed.get((file.name, file.sha256[:32]), file.name)
            source = self._whereabouts.find(file, typed, places[key])
            self.data.append((file, source.where))
            self.doubts += filter(None, [source.doubt])
            lines += [f"mkdir -p {folder}", *source.commands]
        return places, list(dict.fromkeys(lines))

    def _comparison(self) -> list[str]:
        """Check that the new model's parameters are the version's, byte for byte."""
        with tempfile.TemporaryDirectory() as scratch:
            try:
                folder = self._entry.download_folder(self._version, Path(scratch))
                hashes = {name: file_hash(folder / name) for name in (DESCRIPTION, ARRAYS)}
                md5 = file_hash(folder / MANIFEST, "md5")
            except InputError, OSError:
                self.doubts.append("Its files are lost, so a rebuild cannot be compared.")
                return []
        held = (repository.in_dvc(md5) for repository in self._whereabouts.repositories)
        self.committed = next(filter(None, held), None)
        return [
            'cd "$out/model"',
            _check_hashes(hashes),
            f'echo "$out/model" is the same model as version {self._version.version}.',
        ]


def _path_of(item: DatasetInput) -> str:
    """Where a run read a file. The dataset itself has the first place that any run read it from."""
    tags = {tag.key: tag.value for tag in item.tags}
    return str(tags.get(PATH_TAG) or json.loads(item.dataset.source)["uri"])


def _check_hashes(hashes: dict[str, str]) -> str:
    words = (word for path, digest in hashes.items() for word in (digest, path))
    return f"printf '%s  %s\\n' {join(words)} | sha256sum -c"
