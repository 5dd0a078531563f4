"""The folders show the design. `make lint` checks the layers between the top-level packages."""

import graphlib
import subprocess
import sys
from collections import defaultdict
from itertools import takewhile

import grimp
import pytest

import reactorml
from scripts.stage_sources import PACKAGE

FOLDERS = [path.parent for path in sorted(PACKAGE.rglob("__init__.py"))]


def test_no_folder_has_over_fifteen_modules():
    assert [str(f) for f in FOLDERS if len(list(f.glob("[!_]*.py"))) > 15] == []


def test_no_cycle_joins_modules_or_a_package_and_its_subfolders():
    graph = grimp.build_graph("reactorml", cache_dir=None)
    packages = {".".join(folder.relative_to(PACKAGE.parent).parts) for folder in FOLDERS}
    between_modules, between_folders = defaultdict(set), defaultdict(set)
    for module in graph.modules:
        for imported in graph.find_modules_directly_imported_by(module):
            between_modules[module].add(imported)
            paths = [name.split(".") for name in (module, imported)]
            depth = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*paths, strict=False))))
            # Each is known by its subfolder of the package that they share, or as that package.
            parts = (".".join(path[: depth + 1]) for path in paths)
            first, second = (p if p in packages else ".".join(paths[0][:depth]) for p in parts)
            if depth > 1 and first != second:
                between_folders[first].add(second)
    for edges in (between_modules, between_folders):
        graphlib.TopologicalSorter(edges).prepare()  # raises CycleError, naming the cycle


@pytest.mark.parametrize("name", reactorml.__all__)
def test_the_api_has(name):
    assert getattr(reactorml, name)


def test_importing_the_package_loads_no_library():
    code = "import sys, reactorml; sys.exit(bool({'numpy', 'pydantic'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
