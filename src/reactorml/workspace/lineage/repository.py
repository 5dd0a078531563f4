"""Where the exact bytes that made a model can be had today, whenever they were committed."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from shlex import join
from typing import Any

from ruamel.yaml import YAML, YAMLError

from reactorml.tracking.runs.git import git, git_bytes

DVC_FILES = (":(glob)**/*.dvc", ":(glob)**/dvc.lock")


@dataclass(frozen=True)
class Held:
    """A file as a commit holds it, in git itself or through DVC.

    Attributes
    ----------
    path : from the top of the repository.
    stage : the DVC stage that writes it, as `dvc repro` takes it, if one does.
    """

    commit: str
    path: str
    stage: str | None = None

    def __str__(self) -> str:
        return f"{self.path} in commit {self.commit}"


class Repository:
    """A git repository, with or without DVC. Its answers are for all branches and tags.

    `project` is the folder of its DVC project, which may lie below `root`.
    """

    def __init__(self, root: Path, project: Path) -> None:
        self.root, self.project = root, project
        self._outputs: dict[str, tuple[str, str, str | None] | None] = {}
        self._remote_read = False

    def has_commit(self, commit: str) -> bool:
        """Tell whether a clone would get this commit."""
        refs = ("refs/heads", "refs/tags")
        return bool(git(self.root, "for-each-ref", "--count=1", f"--contains={commit}", *refs))

    def clone_commands(self, commit: str, folder: str) -> list[str]:
        """Return the commands that put a commit's files in a new folder."""
        return [
            join(["git", "clone", "--quiet", "--no-checkout", str(self.root), folder]),
            join(["git", "-C", folder, "checkout", "--quiet", commit]),
        ]

    def in_git(self, name: str, sha256: str) -> Held | None:
        """Return the first commit with a file of this name and content."""
        pattern = "".join(f"\\{letter}" if letter in "*?[\\" else letter for letter in name)
        for commit, path in self._changes("--", f":(glob)**/{pattern}"):
            content = git_bytes(self.root, "cat-file", "blob", f"{commit}:{path}")
            if hashlib.sha256(content).hexdigest() == sha256:
                return Held(commit, path)
        return None

    def in_dvc(self, md5: str) -> Held | None:
        """Return a commit in which DVC tracks a file with this MD5, alone or within a folder."""
        for key, inner in ((md5, ""), *self._folders.get(md5, ())):
            if key not in self._outputs:
                self._outputs[key] = next(self._tracking(key), None)
            if found := self._outputs[key]:
                commit, path, stage = found
                return Held(commit, posixpath.normpath(posixpath.join(path, inner)), stage)
        return None

    def read_remote_folders(self) -> None:
        """Let `in_dvc` see into the folders that only DVC's remote has, as in a new clone."""
        from dvc.exceptions import DvcException

        if self._remote_read or not self.dvc_remote:
            return
        self._remote_read = True
        keys = {
            key
            for commit, path in self._changes("--", DVC_FILES[0])
            for key in re.findall(r"\w{32}\.dir", git(self.root, "show", f"{commit}:{path}"))
        }
        for key in sorted(keys):
            with suppress(DvcException, OSError):  # never pushed, or the remote is away
                listing = self._dvc.cloud.get_remote_odb().get(key)
                _add_folder(self._folders, key, listing.fs.cat_file(listing.path))

    def cached(self, md5: str) -> Path | None:
        """Return the file in DVC's cache, which is filled before any commit."""
        path = self._cache / md5[:2] / md5[2:] if self._cache else None
        return path if path and path.is_file() else None

    @property
    def dvc_remote(self) -> str | None:
        """The name of today's default remote."""
        return self._dvc.config["core"].get("remote") if self._dvc else None

    @cached_property
    def _dvc(self) -> Any:
        from dvc.exceptions import DvcException
        from dvc.repo import Repo

        try:
            with Repo(str(self.project)) as repo:
                return repo
        except DvcException, OSError:
            return None

    @cached_property
    def _cache(self) -> Path | None:
        return Path(self._dvc.cache.local.path) if self._dvc else None

    @cached_property
    def _folders(self) -> dict[str, list[tuple[str, str]]]:
        """For each MD5, the hashes of the cached folders that hold it, and its path in each."""
        found: dict[str, list[tuple[str, str]]] = {}
        for listing in sorted(self._cache.glob("*/*.dir")) if self._cache else ():
            _add_folder(found, listing.parent.name + listing.name, listing.read_bytes())
        return found

    def _tracking(self, key: str) -> Iterator[tuple[str, str, str | None]]:
        """The commit, path and stage of each DVC output with this hash."""
        for commit, path in self._changes(f"-S{key}", "--", *DVC_FILES):
            file = PurePosixPath(path)
            try:
                content = YAML(typ="safe").load(git(self.root, "show", f"{commit}:{path}"))
            except YAMLError:
                continue  # committed with the markers of a conflict
            stages = content.get("stages", {}) if file.name == "dvc.lock" else {None: content}
            for name, stage in stages.items():
                for out in stage.get("outs", ()):
                    if out.get("md5") == key:
                        address = f"{file.with_name('dvc.yaml')}:{name}" if name else None
                        folder = stage.get("wdir") or self._wdir(commit, file, name)
                        yield commit, str(file.parent / folder / out["path"]), address

    def _wdir(self, commit: str, lock: PurePosixPath, name: str | None) -> str:
        """The folder from which a stage's paths count. dvc.yaml has it, and dvc.lock does not."""
        if name is None:
            return "."
        from dvc.api import DVCFileSystem
        from dvc.exceptions import DvcException

        pipeline = self.root / lock.with_name("dvc.yaml")
        if b"wdir" not in git_bytes(self.root, "show", f"{commit}:{lock.with_name('dvc.yaml')}"):
            return "."
        # DVC resolves `foreach`, `matrix` and `${...}`, any of which may make the folder's name.
        with suppress(DvcException, OSError), DVCFileSystem(self.project, commit).repo as repo:
            for stage in repo.index.stages:
                own = posixpath.dirname(stage.path)
                is_there = self.root / own.lstrip("/") == pipeline.parent
                if is_there and getattr(stage, "name", None) == name:
                    return posixpath.relpath(stage.wdir, own)
        return "."

    def _changes(self, *selection: str) -> list[tuple[str, str]]:
        """The commit and path of each selected file that was added or changed, oldest first."""
        options = "--branches", "--tags", "--reverse", "--no-renames", "--diff-filter=AM"
        log = git(self.root, "log", *options, "--format=%x01%H", "--name-only", "-z", *selection)
        entries = (entry.split("\0") for entry in log.split("\x01")[1:])
        return [(commit, path.lstrip("\n")) for commit, *paths in entries for path in paths if path]


def _add_folder(folders: dict[str, list[tuple[str, str]]], key: str, listing: bytes) -> None:
    for entry in json.loads(listing):
        folders.setdefault(entry["md5"], []).append((key, entry["relpath"]))


def repositories(folders: Iterable[Path]) -> list[Repository]:
    """Return the repository of each of the folders that is in one."""
    found = {}
    for folder in map(Path.resolve, folders):
        if top := git(folder, "rev-parse", "--show-toplevel"):
            inside = (path for path in (folder, *folder.parents) if path.is_relative_to(top))
            project = next((path for path in inside if (path / ".dvc").is_dir()), Path(top))
            found[project] = Repository(Path(top), project)
    return list(found.values())
