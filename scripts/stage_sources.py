"""`make stages`: rewrite the source that each stage of the checkout's pipelines depends on.

A stage gets the modules that its workflow imports. They are given as whole folders where those
hold nothing of another study, so that a change to one study reruns no other.
"""

import ast
import os
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/reactorml"
PIPELINES = [ROOT / "dvc.yaml", *ROOT.glob("projects/*/dvc.yaml")]
WORKFLOWS = {
    "simulate wires": "flux.simulate",
    "flux cluster": "flux.cluster",
    "flux train": "flux.train",
    "flux check": "flux.check",
    "flux convert-beavrs": "flux.beavrs",
    "simulate fuel": "surrogate.simulate",
    "surrogate train": "surrogate.train",
    "surrogate propagate": "uq.propagate",
    "surrogate assimilate": "uq.assimilate",
    "surrogate campaign": "uq.campaign",
    "simulate startup": "rules.simulate",
    "rules mine": "rules.mine",
}
STUDIES = {
    "flux": "flux|wires",
    "surrogate": "surrogates?|fuel|fuel_rod",
    "uq": "uq",
    "campaign": "campaign|suggest",
    "rules": "rules|startup",
}
# These write to MLflow or to the screen, or move work elsewhere, and cannot change an output.
NO_EFFECT = ("tracking", "workflows/shared/recording.py", "runner/scheduler.py")
NO_EFFECT += ("errors.py", "progress.py")
# Its functions each import one study's model, and a workflow also imports the one that it takes.
BY_KIND = PACKAGE / "api/models.py"
STAGE = re.compile(
    r"reactorml (\w+ [\w-]+)((?:(?!cmd:).)*?\n +deps:(?: &\w+)?\n)((?: +- .*?\n)+)", re.S
)


@cache
def study_of(path: Path) -> str | None:
    """The study that a file is part of, by the innermost name that tells; None if it is shared."""
    names = reversed(path.relative_to(PACKAGE).with_suffix("").parts)
    found = (s for name in names for s, words in STUDIES.items() if re.fullmatch(words, name))
    return next(found, None)


def used_files(command: str) -> set[Path]:
    """The files that can change what a command writes."""
    found, waiting = set(), [f"workflows.{WORKFLOWS[command]}", "files.settings"]
    while waiting:
        path = PACKAGE.joinpath(*waiting.pop().split("."))
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if path.is_file() and path not in found and _has_effect(path):
            found.add(path)
            waiting += _imports(path)
    return found


def dependencies(command: str) -> list[Path]:
    """The fewest files and folders that hold `used_files`, and nothing of another study."""
    used = used_files(command)
    own = {None, *map(study_of, used)}

    def widest(path: Path) -> Path:
        folder = path.parent
        fits = (_has_effect(file) and study_of(file) in own for file in folder.rglob("*.py"))
        return widest(folder) if folder != PACKAGE and all(fits) else path

    return sorted(set(map(widest, used)))


def rewritten(pipeline: Path) -> str:
    """The text of a dvc.yaml with its stages' source up to date."""

    def stage(found: re.Match[str]) -> str:
        if found[1] not in WORKFLOWS:
            return found[0]
        data = [line for line in found[3].splitlines(keepends=True) if "src/" not in line]
        source = (os.path.relpath(path, pipeline.parent) for path in dependencies(found[1]))
        return (
            f"reactorml {found[1]}{found[2]}{''.join([*data, *map('      - {}\n'.format, source)])}"
        )

    return STAGE.sub(stage, pipeline.read_text())


@cache
def _has_effect(path: Path) -> bool:
    return not any(path.is_relative_to(PACKAGE / part) for part in NO_EFFECT)


@cache
def _imports(path: Path) -> list[str]:
    tree = ast.parse(path.read_bytes())
    nodes = tree.body if path == BY_KIND else ast.walk(tree)
    return [
        f"{node.module}{inner}".removeprefix("reactorml.")
        for node in nodes
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("reactorml.")
        for inner in ("", *(f".{name.name}" for name in node.names))
    ]


if __name__ == "__main__":
    for each in PIPELINES:
        each.write_text(rewritten(each))
