"""The words that MLflow's page shows for runs, models and versions."""

from collections.abc import Mapping, Sequence
from typing import Any

from reactorml.names import listed
from reactorml.stored import ModelCard
from reactorml.tracking.gate.record import Entry

MARKDOWN = str.maketrans({mark: f"\\{mark}" for mark in "\\*[]<>#!|~&"})
MAX_LENGTH = 2000
HEADLINE = {
    "nrmse_blind": "a shape error of {:.2f}% (NRMSE)",
    "mae": "a mean absolute error of {:.3g}",
    "r2": "an R2 of {:.5g}",
    "crps": "a CRPS of {:.4g}",
    "f1": "an F1 of {:.2f}",
}


def run_name(command: str, model: str, settings: Mapping[str, Any], data: Sequence[str]) -> str:
    """Such as `gp paper: flux train of core on scans.csv`. MLflow's table shows only its start."""
    how = [settings[key] for key in ("model", "method") if isinstance(settings.get(key), str)]
    method = f"{' '.join(how)}: " if how else ""
    return f"{method}{command} of {model}{f' on {listed(data, 2)}' if data else ''}"


def headline(scores: Mapping[str, float]) -> str:
    """The first score that a person would ask for, and the intervals' coverage and width."""
    key = next((key for key in HEADLINE if key in scores), None)
    words = HEADLINE[key].format(scores[key]) if key else "no score"
    if "coverage" in scores:
        width = f" and are {scores['width']:.3g} wide" if "width" in scores else ""
        words += f", and its 95% intervals cover {scores['coverage']:.0%}{width}"
    return words


def subject(card: ModelCard) -> str:
    """What a model is, with the method and the data that made it."""
    what = {
        "flux": f"Axial flux shapes from {listed(card.inputs, 6)}",
        "rules": f"Operator rules for {listed(card.outputs, 4)}",
    }.get(card.kind, f"A surrogate of {listed(card.outputs, 4)} from {listed(card.inputs, 6)}")
    how = [card.settings[key] for key in ("model", "method") if key in card.settings]
    files = f" in {listed([file.name for file in card.data], 3)}" if card.data else ""
    return f"{what}{f' ({", ".join(how)})' if how else ''}, learnt from {card.origin} data{files}"


def version_description(card: ModelCard, standing: str, latest: Entry | None) -> str:
    """`standing` says why the version is or is not the champion."""
    text = f"{standing} {subject(card)}. On held-out data it has {headline(card.metrics)}."
    return _as_text(f"{text} {record_in_words(latest)}" if latest else text)


def model_description(card: ModelCard, champion: str | None, latest: Entry | None) -> str:
    """`card` is the champion's or, if there is none, the challenger's."""
    standing = f"The champion is version {champion}." if champion else "There is no champion yet."
    return version_description(card, standing, latest)


def record_in_words(entry: Entry) -> str:
    stale = " That is far worse than at registration: it is stale, or those data are faulty."
    return f"On {entry.data} it has {headline(entry.scores)}.{stale if entry.stale else ''}"


def _as_text(text: str) -> str:
    """MLflow renders a description as Markdown, and users' names must stay text."""
    return text[:MAX_LENGTH].translate(MARKDOWN)
