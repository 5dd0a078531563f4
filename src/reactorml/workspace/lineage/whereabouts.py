"""Where a training's data files are today, and the commands that fetch them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from shlex import join, quote

from reactorml.hashing import file_hash
from reactorml.stored import DataFile
from reactorml.tracking.runs import provenance
from reactorml.tracking.store.location import workspace
from reactorml.workspace.lineage.repository import Held, Repository, repositories


@dataclass(frozen=True)
class Source:
    """A file's whereabouts in words, the commands that copy it, and why those may fail."""

    where: str
    commands: list[str]
    doubt: str | None = None


class Whereabouts:
    """Finds files by their hashes, in the workspace and where a run with these `tags` ran."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self.tags = tags
        self.ran_in = Path(tags.get(provenance.FOLDER_TAG, "."))
        self.repositories = repositories([Path.cwd(), workspace(), self.ran_in])

    def find(self, file: DataFile, typed: str, place: str) -> Source:
        """The most lasting source of a file, whose path was `typed`, to be copied to `place`."""
        return next(self._sources(file, typed, place))

    def _sources(self, file: DataFile, typed: str, place: str) -> Iterator[Source]:
        md5 = file.md5 or ""
        for repository, held in self._tracked(md5):
            if repository.cached(md5):
                yield Source(str(held), [_dvc_get(str(repository.root), held, place)])
        for repository in self.repositories:
            if blob := repository.in_git(file.name, file.sha256):
                show = ["git", "-C", str(repository.root), "show", f"{blob.commit}:{blob.path}"]
                yield Source(str(blob), [f"{join(show)} > {quote(place)}"])
        for repository in self.repositories:
            if cached := repository.cached(md5):
                yield Source("in DVC's cache, and in no commit yet", [_copy(cached, place)])
        prefix = self.tags.get(provenance.PREFIX_TAG, ".")
        for folder in (self.ran_in, *(r.root / prefix for r in self.repositories), workspace()):
            path = folder.absolute() / typed
            if path.is_file() and file_hash(path) == file.sha256:
                yield Source(f"{path}, in no commit", [_copy(path, place)])
        for repository in self.repositories:
            repository.read_remote_folders()
        for repository, held in self._tracked(md5):
            if remote := repository.dvc_remote:
                # The commit may be older than the remote. DVC takes one only for a top project.
                named = [f"--remote={remote}"] if repository.project == repository.root else []
                fetch = _dvc_get(str(repository.root), held, place, *named)
                yield Source(f"{held}, if it was pushed to DVC's remote", [fetch])
            if held.stage:
                clone = f"checkout-{held.commit[:12]}"
                commands = [
                    *repository.clone_commands(held.commit, clone),
                    join(["dvc", "--cd", clone, "repro", held.stage]),
                    _copy(Path(clone, held.path), place),
                ]
                yield Source(f"made by the stage {held.stage} of commit {held.commit}", commands)
        yield from self._on_the_remote(file, typed, place)
        yield Source(
            "not found",
            [_copy(Path("PATH", file.name), place)],
            f"No rebuild is possible without {typed}: it has changed or gone, and no commit or DVC "
            "cache here holds it. If you have a copy, put its path in the command `cp PATH/...`.",
        )

    def _tracked(self, md5: str) -> list[tuple[Repository, Held]]:
        return [(each, held) for each in self.repositories if md5 and (held := each.in_dvc(md5))]

    def _on_the_remote(self, file: DataFile, typed: str, place: str) -> Iterator[Source]:
        """A colleague's file may be in the repository that their run was in."""
        remote, commit = map(self.tags.get, (provenance.REMOTE_TAG, provenance.COMMIT_TAG))
        path = PurePosixPath(typed)
        path = path.relative_to(self.ran_in) if path.is_relative_to(self.ran_in) else path
        if not (remote and commit) or path.is_absolute():
            return
        if not any(repository.has_commit(commit) for repository in self.repositories):
            held = Held(commit, str(self.tags[provenance.PREFIX_TAG] / path))
            yield Source(
                f"perhaps {held.path} in {remote}",
                [_dvc_get(remote, held, place)],
                f"{file.name} is not here, and may not be in {remote} either.",
            )


def _copy(path: Path, place: str) -> str:
    return join(["cp", str(path), place])


def _dvc_get(repository: str, held: Held, place: str, *more: str) -> str:
    options = [*more, "--rev", held.commit, "--out", place]
    return join(["dvc", "get", *options, "--", repository, held.path])
