"""`reactorml summary`: what the pipelines found, and where to read more."""

import json
from collections.abc import Sequence
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.model_folder import read_card
from reactorml.workflows.listing import Listing, format_score
from reactorml.workflows.models import list_models
from reactorml.workflows.summary_posteriors import posterior_listings

HEADLINES = {
    "nrmse_blind": "NRMSE, cluster unknown (blind)",
    "nrmse_assigned": "NRMSE, profile picks its cluster",
    "nrmse_unclustered": "NRMSE without clusters",
    "nrmse_baseline": "NRMSE of the trivial baseline",
    "noise_floor": "NRMSE of noise alone",
    "mae": "Mean absolute error",
    "max_error": "Largest error",
    "r2": "R2",
    "coverage": "Coverage of the 95% bands",
    "crps": "CRPS",
    "rules": "Rules",
    "significant_rules": "Significant rules",
    "precision": "Precision of the significant rules",
    "recall": "Recall of the significant rules",
    "f1": "F1 of the significant rules",
    "precision_all_rules": "Precision of all rules",
    "f1_all_rules": "F1 of all rules",
}


def summarise(projects: Sequence[Path]) -> list[Listing]:
    """Set each project's results side by side, then list the champions and the reports."""
    reports = []
    for project in projects:
        found = sorted(project.glob("results/*/report.html"))
        if not found:
            raise InputError(f"{project} has no results/*/report.html. Run `dvc repro` first.")
        reports += [(f"{project.name} {path.parent.name}", str(path)) for path in found]
    results = [part for one in projects for part in (_scores(one), *posterior_listings(one))]
    return [*results, *list_models(), Listing("Reports", reports)]


def _scores(project: Path) -> Listing:
    trainings = []
    for model in project.glob("results/*/model"):
        card = read_card(model)
        metrics = json.loads((model.parent / "metrics.json").read_bytes())
        method = card.settings.get("method", "default")
        runs = f", {metrics['runs']:,} runs" if "runs" in metrics else ""
        family = f", {metrics['model']}" if "model" in metrics else ""
        trainings.append(
            (f"{method} method{family}{runs}", model.parent.name, card.origin, metrics)
        )
    trainings.sort(key=lambda training: training[:2])
    rows = [
        [label, *(format_score(key, metrics.get(key)) for *_, metrics in trainings)]
        for key, label in HEADLINES.items()
        if any(metrics.get(key) is not None for *_, metrics in trainings)
    ]
    origins = " and ".join(sorted({origin for _, _, origin, _ in trainings}))
    headings = ["", *(method for method, *_ in trainings)]
    return Listing(f"{project.name}: held-out scores on {origins} data", rows, headings)
