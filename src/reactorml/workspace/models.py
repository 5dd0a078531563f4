"""`reactorml models`: read the registry, and change it by hand."""

import json
import logging
from datetime import datetime

from mlflow.entities.model_registry import ModelVersion

from reactorml.api.models import split_reference
from reactorml.errors import InputError
from reactorml.reports.page.listing import Listing, format_score
from reactorml.tracking.registry.descriptions import record_in_words
from reactorml.tracking.registry.entry import (
    DECISION_TAG,
    HASH_TAG,
    RegistryEntry,
    registered_names,
)
from reactorml.tracking.registry.record import latest_entry
from reactorml.tracking.runs import provenance
from reactorml.tracking.store.location import CHALLENGER, CHAMPION
from reactorml.tracking.store.opening import open_store
from reactorml.workspace.lineage.rebuild import Rebuild

SCORES = {
    "crps": "CRPS",
    "nrmse_blind": "NRMSE",
    "mae": "mean error",
    "coverage": "coverage",
    "width": "width",
    "significant_rules": "significant",
    "f1": "F1",
}

logger = logging.getLogger(__name__)


def list_models() -> list[Listing]:
    """Describe each registered model by its champion, or else by its latest version."""
    store = open_store(create=False)
    rows, versions = [], []
    for name in registered_names(store):
        try:
            entry = RegistryEntry(store, name)
            shown = entry.champion() or entry.version("latest")
        except InputError:
            continue  # another tool's name in a shared registry, or one without versions
        aliases = entry.aliases()
        champion = f"{aliases.get(CHAMPION, 'none')}{' (pinned)' if entry.is_pinned() else ''}"
        about = [shown.tags.get(key, "-") for key in ("kind", "origin")]
        rows.append([name, *about, champion, str(aliases.get(CHALLENGER, "-"))])
        versions.append(shown)
        _warn_if_stale(shown)
    if not rows:
        logger.info("No model is registered yet.")
    scores = _scores_of(versions)
    rows = [[*row, *_scores(shown, scores)] for row, shown in zip(rows, versions, strict=True)]
    headings = ["name", "study", "data", CHAMPION, CHALLENGER, *scores.values()]
    return [Listing("Registered models", rows, headings), *_records(versions, "name")]


def show_model(reference: str, version: str | None) -> tuple[list[Listing], str | None]:
    """Describe all versions of a model, then one in full, and give the commands that rebuild it."""
    entry, label = _open(reference, version)
    aliases = entry.aliases()
    shown = entry.version(label or (CHAMPION if CHAMPION in aliases else "latest"))
    scores = _scores_of(entry.versions())
    versions = [
        [
            str(each.version),
            ", ".join(alias for alias, number in aliases.items() if number == int(each.version)),
            f"{datetime.fromtimestamp(each.creation_timestamp / 1000):%Y-%m-%d %H:%M}",
            *_scores(each, scores),
            each.tags.get(DECISION_TAG, ""),
        ]
        for each in entry.versions()
    ]
    headings = ["version", "aliases", "registered", *scores.values(), "decision"]
    title = f"{entry.name}{' (champion pinned)' if entry.is_pinned() else ''}"
    history = [(f"{time:%Y-%m-%d %H:%M}", event) for time, event in entry.history()]
    listings = [Listing(title, versions, headings), Listing("History", history)]
    listings += _records(entry.versions(), "version")
    _warn_if_stale(shown)
    try:
        rebuild = Rebuild(entry, shown)
    except InputError as damage:  # the other versions are needed most just then
        logger.warning("%s", damage)
        return listings, None
    for doubt in rebuild.doubts:
        logger.warning("Rebuilding version %s: %s", shown.version, doubt)
    return [*listings, *_made(entry.name, shown, rebuild)], rebuild.script


def promote_model(reference: str, version: str | None, reason: str) -> None:
    entry, label = _open(reference, version)
    entry.promote(label or CHALLENGER, reason)


def unpin_model(reference: str) -> None:
    entry, _ = _open(reference, None)
    entry.unpin()


def _records(versions: list[ModelVersion], label: str) -> list[Listing]:
    """Each version's scores on the latest data that came after it, beside those at registration."""
    entries = [(version, entry) for version in versions if (entry := latest_entry(version))]
    scores = {k: name for k, name in SCORES.items() if any(k in e.scores for _, e in entries)}
    rows = []
    for version, entry in entries:
        since = [format_score(key, entry.scores.get(key)) for key in scores]
        rows.append([str(getattr(version, label)), "held out", *_scores(version, scores), ""])
        rows.append(["", entry.data, *since, "stale" if entry.stale else ""])
    headings = [label, "scored on", *scores.values(), "state"]
    return [Listing("At registration, and on the latest new data", rows, headings)] if rows else []


def _warn_if_stale(version: ModelVersion) -> None:
    if (entry := latest_entry(version)) and entry.stale:
        logger.warning("%s version %s: %s", version.name, version.version, record_in_words(entry))


def _open(reference: str, version: str | None) -> tuple[RegistryEntry, str | None]:
    name, label = split_reference(reference)
    if label and version and label != version:
        raise InputError(f"{reference} and {version} both name a version. Give one of them.")
    return RegistryEntry(open_store(create=False), name), version or label


def _scores_of(versions: list[ModelVersion]) -> dict[str, str]:
    """The entries of `SCORES` that any of the versions has."""
    return {key: label for key, label in SCORES.items() if any(key in v.tags for v in versions)}


def _scores(version: ModelVersion, scores: dict[str, str]) -> list[str]:
    tags = version.tags
    return [format_score(key, float(tags[key]) if key in tags else None) for key in scores]


def _made(name: str, version: ModelVersion, rebuild: Rebuild) -> list[Listing]:
    """Describe what a version is and what made it."""
    card, tags = rebuild.card, rebuild.tags
    changed = " with uncommitted changes" if tags.get(provenance.DIRTY_TAG) == "true" else ""
    code = (tags.get(key) for key in (provenance.CODE_HASH_TAG, provenance.CODE_SOURCE_TAG))
    facts = [
        ("address", f"models:/{name}/{version.version}"),
        ("study", card.kind),
        ("data", card.origin),
        ("inputs", ", ".join(card.inputs)),
        ("outputs", ", ".join(card.outputs)),
        ("seed", str(card.seed)),
        ("command", tags.get(provenance.COMMAND_TAG, "-")),
        ("commit", tags.get(provenance.COMMIT_TAG, "not in a git repository") + changed),
        ("kept by DVC as", str(rebuild.committed or "-")),
        ("reactorml", " from ".join(filter(None, code)) or "-"),
        ("MLflow run", version.run_id or "-"),
        ("folder hash", version.tags.get(HASH_TAG, "-")),
    ]
    files = [(file.name, file.sha256, where) for file, where in rebuild.data]
    settings = [(k, json.dumps(value, ensure_ascii=False)) for k, value in card.settings.items()]
    return [
        Listing(f"Version {version.version}", facts),
        Listing("Held-out scores", [(k, format_score(k, v)) for k, v in card.metrics.items()]),
        Listing("Data files", files, ["name", "SHA-256", "now"]),
        Listing("Settings", settings),
    ]
