"""The user's command: typed in the current folder, run in each case's own."""

# Most words are no paths: os.path takes any text, where pathlib raises on a long one or drops ./
# ruff: noqa: PTH100, PTH109, PTH111, PTH112, PTH113, PTH117, PTH118

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from reactorml.errors import InputError
from reactorml.hashing import file_hash
from reactorml.runner.modules import python_module, used_by
from reactorml.runner.placeholders import Text, Value
from reactorml.runner.settings import CodeSettings
from reactorml.runner.supervisor import stamp
from reactorml.runner.templates import Templates, entries

_SHELL_OPERATOR = re.compile(r"\|\|?|&&?|;|<|[\d&]?>>?(&\d|[\w./]+)?")
_OPTION = re.compile(r"-{0,2}\w[\w.-]*=|")
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Invocation:
    """One case's command.

    `typed` has the words as the user would write them, so that it survives moving the workspace.
    `files` has the hash and stamp of each file outside the case that the results depend on, and
    `modules` those of the files that its scripts use.
    """

    typed: list[str]
    arguments: list[str]
    files: dict[str, tuple[str, list[int]]]
    modules: dict[str, tuple[str, list[int]]]


class Command:
    """Split into words first and filled after, so that a value is never more than one argument."""

    def __init__(
        self, settings: CodeSettings, templates: Templates, columns: Sequence[str]
    ) -> None:
        try:
            words = shlex.split(settings.command)
        except ValueError as error:
            raise InputError(f"--command: {error}. Check its quotes.") from error
        if not words:
            raise InputError("--command is empty. Give the command that runs one case.")
        for word in words:
            quoted = f"'{word}'" in settings.command or f'"{word}"' in settings.command
            if _SHELL_OPERATOR.fullmatch(word) and not quoted:
                raise InputError(
                    f"--command runs without a shell, so '{word}' has no meaning. Put the steps "
                    "in a script and name that. What the code prints is kept for you."
                )
        self._words = [Text(word, columns, "--command") for word in words]
        self.placeholders = [p for word in self._words for p in word.placeholders]
        self._templates = templates.sources
        self._copies = {os.path.abspath(path): name for name, path in templates.sources.items()}
        self._copies |= {os.path.abspath(p): Path() for p in settings.templates if p.is_dir()}
        # A results file left by a trial run in the current folder is not the case's.
        written = [settings.results, *(reading.file for reading in settings.read.values())]
        self._written = {path for file in written if file for path in (file, *file.parents)}
        self._depends = [
            os.path.abspath(file)
            for path in settings.depends
            for file in entries(path).values()
            if file.is_file()
        ]
        self.files: dict[str, tuple[str, list[int]]] = {}
        # Rows mostly share their words, and each of these reads the disk.
        self._find_program, self._used_by = cache(self._program), cache(used_by)
        self._python_module = cache(python_module)

    def fill(self, values: Mapping[str, Value]) -> Invocation:
        typed = [word.fill(values) for word in self._words]
        arguments, named = [], []
        for position, word in enumerate(typed):
            option = "" if position == 0 else _OPTION.findall(word)[0]
            path = self._locate(word.removeprefix(option)) if position else self._find_program(word)
            arguments.append(option + path)
            # A file in /dev or /proc has no lasting content.
            if os.path.isabs(path) and os.path.isfile(path):
                named += [] if path.startswith(("/dev/", "/proc/")) else [path]
        # A program on PATH is installed, and what lies beside it is not the user's.
        scripts = [path for path in named if path != arguments[0] or "/" in typed[0]]
        used = [file for path in scripts for file in self._used_by(Path(path))]
        used += [f for flag, m in pairwise(typed) if flag == "-m" for f in self._python_module(m)]
        files, modules = self._hashed(named + self._depends), self._hashed(map(str, used))
        return Invocation(
            typed, arguments, files, {p: modules[p] for p in modules if p not in files}
        )

    def _hashed(self, paths: Iterable[str]) -> dict[str, tuple[str, list[int]]]:
        found = {}
        for path in paths:
            if path not in self.files:
                self.files[path] = (file_hash(Path(path)), stamp(path))
            found[path] = self.files[path]
        return found

    def _in_case(self, word: str) -> Path | None:
        if Path(word) in self._templates:
            return Path(word)
        return self._copies.get(os.path.abspath(word))

    def _locate(self, word: str) -> str:
        """`word` as the case must be given it: absolute, if it names something of the user's."""
        if Path(word) in (Path(), *self._written) or _NUMBER.fullmatch(word):
            return word
        if (copy := self._in_case(word)) is not None:
            # A bare word may be a sub-command that a template folder happens to share.
            return word if copy == Path(word) else str(copy)
        path = os.path.expanduser(word) if word.startswith("~/") else word
        if os.path.isfile(path) or ("/" in path and os.path.isdir(path)):
            return os.path.join(os.getcwd(), path)
        return word

    def _program(self, word: str) -> str:
        copy = self._in_case(word)
        if copy is not None and not (copy in self._templates and self._templates[copy].is_file()):
            copy = None
        path = os.path.expanduser(word) if copy is None else self._templates[copy].absolute()
        if found := shutil.which(path):
            return os.path.join(os.getcwd(), found) if copy is None else f"./{copy}"
        if os.path.isfile(path):
            raise InputError(
                f"--command: cannot run {word}. Put its interpreter before it, as in `python "
                f"{word}`, or make it executable (chmod +x) and write its path, with ./ if need be."
            )
        raise InputError(
            f"--command: there is no program '{word}'. Check the spelling, give its path, or "
            "load the environment that puts it on PATH."
        )
