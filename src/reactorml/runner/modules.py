"""The source files that a user's script uses, found by reading it.

Only what a script names counts, so that editing a plotting script beside it reruns nothing.
"""

import ast
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

SOURCES = frozenset(
    [".py", ".sh", ".bash", ".csh", ".zsh", ".r", ".jl", ".m", ".pl", ".pm", ".awk", ".tcl", ".lua"]
)
LIBRARIES = frozenset([".so", ".dylib"])
MAX_SCRIPT_BYTES = 2_000_000
_WORD = re.compile(r"[\w./+-]{1,200}")
_COMMENT = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)


def used_by(script: Path) -> list[Path]:
    """The modules, scripts and programs that `script` names, and those that they name."""
    script = script.resolve()
    return _follow([script], [script.parent, *_own_python_path()])[1:]


def python_module(name: str) -> list[Path]:
    """The user's files behind `python -m name`."""
    roots = _own_python_path()
    return _follow(list(_imported(name, roots, set())), roots)


def _own_python_path() -> list[Path]:
    """The folders on PYTHONPATH that lie in the current one. Others hold installed libraries."""
    folders = [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return [f for f in folders if f.is_absolute() and f.resolve().is_relative_to(Path.cwd())]


def _follow(found: list[Path], roots: list[Path]) -> list[Path]:
    seen, searched = set(found), set[tuple[str, Path]]()
    for file in found:  # which grows
        for other in _named_in(file, roots, searched):
            if (other := other.resolve()) not in seen:
                seen.add(other)
                found.append(other)
    return found


def _named_in(file: Path, roots: list[Path], searched: set[tuple[str, Path]]) -> Iterator[Path]:
    """`roots` gains the folders that a Python script names, as it may add them to its path."""
    if file.stat().st_size > MAX_SCRIPT_BYTES:
        return
    content = file.read_bytes()
    if file.suffix.lower() not in SOURCES and not content.startswith(b"#!"):
        return
    if file.suffix != ".py" and b"python" not in content.partition(b"\n")[0]:
        for word in dict.fromkeys(
            _WORD.findall(_COMMENT.sub("", content.decode(errors="replace")))
        ):
            yield from _files(word, file.parent)
            if file.suffix in (".m", ".pl", ".pm"):  # which call a file by its stem
                yield from _files(word + file.suffix.replace(".pl", ".pm"), file.parent)
        return
    texts, modules = _python_names(content)
    for text in texts:
        yield from _files(text, file.parent)
        # A lone slash is a separator, and would make `import sys` a search of all /sys.
        if text.strip("/") and (folder := file.parent / text).is_dir() and folder not in roots:
            roots.append(folder)
    for name in modules:
        yield from _imported(name, [file.parent, *roots], searched)


@lru_cache(maxsize=4096)  # a campaign asks again for each batch
def _python_names(source: bytes) -> tuple[list[str], list[str]]:
    """The strings that could be paths, and the modules that are imported."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError, ValueError:
        return [], []
    texts, modules = [], []
    for node in nodes:
        match node:
            case ast.Constant(value=str(text)) if _WORD.fullmatch(text):
                texts.append(text)
            case ast.Import(names=names):
                modules += [alias.name for alias in names]
            case (
                ast.ImportFrom(module=str(name), level=0)
                | ast.Call(
                    func=ast.Attribute(attr="import_module") | ast.Name(id="import_module"),
                    args=[ast.Constant(value=str(name)), *_],
                )
            ):
                modules.append(name)
    return list(dict.fromkeys(texts)), modules


def _files(word: str, folder: Path) -> Iterator[Path]:
    """The source file or program at `word`, which may be what is left of `$HERE/lib/gap.sh`."""
    for name in dict.fromkeys([word, word.partition("/")[2]]):
        path = folder / name
        # Every file on a Windows drive is executable, the tables and logs that a code writes too.
        program = "/" in word and not path.suffix and os.access(path, os.X_OK)
        known = path.suffix.lower() in SOURCES | LIBRARIES
        own = not Path(name).is_absolute() or path.resolve().is_relative_to(folder)
        if (known or (program and own)) and os.path.isfile(path):  # noqa: PTH113 (never raises)
            yield path


def _imported(name: str, roots: list[Path], searched: set[tuple[str, Path]]) -> Iterator[Path]:
    """A top-level module, or all of a package, in the roots not yet `searched` for it."""
    top = name.partition(".")[0]
    for root in roots if top.isidentifier() else []:
        # An installed library is no module of the user's, even beside the script.
        if "site-packages" not in root.parts and (top, root) not in searched:
            searched.add((top, root))
            files = [*root.glob(f"{top}.*"), *(root / top).rglob("*")]
            yield from sorted(f for f in files if f.suffix in {".py", *LIBRARIES} and f.is_file())
