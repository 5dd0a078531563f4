"""The manual's links lead somewhere, and its settings are those of the commands."""

import importlib
import inspect
import re
from annotationlib import Format
from typing import get_args

import pytest
from pydantic import BaseModel

from reactorml import workflows
from tests.manual import FENCED, ROOT

PAGES = [
    str(path.relative_to(ROOT))
    for pattern in ("README.md", "docs/*.md", "projects/*/README.md")
    for path in sorted(ROOT.glob(pattern))
]
COMMANDS = [path.read_text() for path in ROOT.glob("src/reactorml/cli/*.py")]
# For each workflow that takes settings, the pages under docs/ that describe them.
GUIDES = {
    "surrogate.evaluate": ["your-code"],
    "flux.check": ["flux-check", "flux", "flux-core"],
    "flux.cluster": ["flux"],
    "flux.predict": ["flux"],
    "flux.simulate": ["flux"],
    "flux.train": ["flux", "flux-networks", "flux-core"],
    "rules.match": ["rules", "formats"],
    "rules.mine": ["rules", "formats"],
    "rules.patterns": ["rule-counting"],
    "rules.simulate": ["rules"],
    "rules.watch": ["rules", "formats"],
    "surrogate.predict": ["fuel-rod"],
    "surrogate.sample": ["fuel-rod"],
    "surrogate.simulate": ["fuel-rod"],
    "surrogate.train": ["surrogates"],
    "uq.assimilate": ["assimilation"],
    "uq.campaign": ["campaigns", "your-code"],
    "uq.propagate": ["uncertainty"],
    "uq.suggest": ["campaigns"],
}


def prose(path):
    return FENCED.sub("", path.read_text())


def anchors(path):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    return {*slugs, *(f"{slug}-{n}" for slug in slugs for n in range(1, slugs.count(slug)))}


def keys(annotation):
    """The keys of a settings model, with those of the models inside it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        own = {field.alias or name for name, field in fields.items()}
        return own.union(*(keys(field.annotation) for field in fields.values()))
    return set().union(*map(keys, get_args(annotation)))


@pytest.fixture(scope="module")
def settings():
    """For each workflow that takes settings, the keys that it takes."""
    found, package = {}, ROOT / "src/reactorml/workflows"
    for path in package.glob("*/*.py"):
        name = ".".join(path.relative_to(package).with_suffix("").parts)
        if not any(f"workflows.{name} import" in command for command in COMMANDS):
            continue
        module = importlib.import_module(f"{workflows.__name__}.{name}")
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and function.__name__[0] != "_":
                taken = inspect.get_annotations(function, format=Format.FORWARDREF)
                found[name] = found.get(name, set()) | keys(taken.get("settings"))
    return {name: taken for name, taken in found.items() if taken}


def tabled_settings(path):
    """The names in the first column of the tables that are headed as settings."""
    tables = re.findall(
        r"^\| (?:Setting|Option or setting|Key of)\b.*\n((?:\|.*\n)+)", prose(path), re.MULTILINE
    )
    cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    return {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    path, broken = ROOT / page, []
    for link in re.findall(
        r'(?:\]\(|src=")(?!\w+:)([^)"\s]+)[)"]', re.sub(r"`[^`]*`", "", prose(path))
    ):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [page for page in PAGES if page.startswith("docs") and f"({page})" not in readme] == []


def test_every_workflow_has_a_guide(settings):
    assert set(settings) == set(GUIDES)


@pytest.mark.parametrize("workflow", GUIDES)
def test_every_setting_is_named_in_its_guide(workflow, settings):
    text = "".join(prose(ROOT / f"docs/{guide}.md") for guide in GUIDES[workflow])
    named = re.findall(r"`(?:--set |--)?([\w-]+)[`= ]", text)
    named += re.findall(r"[{ ](\w+): ", "".join(re.findall(r"`\{.*?\}`", text)))
    assert settings[workflow] - {name.replace("-", "_") for name in named} == set()


@pytest.mark.parametrize("page", [page for page in PAGES if tabled_settings(ROOT / page)])
def test_every_tabled_setting_exists(page, settings):
    described = [name for name in GUIDES if (ROOT / page).stem in GUIDES[name]]
    known = set().union(*(settings[name] for name in described or GUIDES))
    assert tabled_settings(ROOT / page) - known == set()
