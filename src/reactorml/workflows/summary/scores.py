"""`reactorml summary`: what the pipelines found, and where to read more."""

import json
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import model_hash, read_card
from reactorml.files.outputs.writing import output_file
from reactorml.names import listed
from reactorml.reports.index import Link, Project, index_page, title_of
from reactorml.reports.page.listing import Listing, format_score
from reactorml.tracking.registry.shortcut import local_champions
from reactorml.units import label
from reactorml.workflows.summary.posteriors import posterior_listings

HEAD_LENGTH = 4096  # characters of a report that hold its title
IN_OUTPUT_UNIT = {"mae", "max_error", "width", "crps"}
HEADLINES = {
    "nrmse_blind": "NRMSE, cluster unknown (blind)",
    "nrmse_assigned": "NRMSE, profile picks its cluster",
    "nrmse_unclustered": "NRMSE without clusters",
    "nrmse_baseline": "NRMSE of each position's mean shape",
    "nrmse_last": "NRMSE of each position's last trace",
    "noise_floor": "NRMSE of noise alone",
    "mae": "Mean absolute error",
    "max_error": "Largest error",
    "r2": "R2",
    "coverage": "Coverage of the 95% bands",
    "width": "Width of those bands",
    "crps": "CRPS",
    "rules": "Rules",
    "significant_rules": "Significant rules",
    "precision": "Precision of the significant rules",
    "recall": "Recall of the significant rules",
    "f1": "F1 of the significant rules",
    "precision_all_rules": "Precision of all rules",
    "f1_all_rules": "F1 of all rules",
}


def summarise(projects: Sequence[Path], out: Path | None) -> list[Listing]:
    """Set each project's results side by side and, at `out`, write a page linking the reports."""
    index, champions = (out or Path("index.html")).resolve(), _champions()
    described = [
        Project(
            one.resolve().name,
            _links(one, index, champions),
            [_scores(one), *posterior_listings(one)],
        )
        for one in projects
    ]
    if out:
        with output_file(out) as temporary:
            temporary.write_bytes(index_page(described).encode())
        reports = [("All reports", str(out))]
    else:
        reports = [(f"{one.name} {to.name}", to.path) for one in described for to in one.reports]
    return [*(part for one in described for part in one.listings), Listing("Reports", reports)]


def _champions() -> list[tuple[str, str]]:
    if (found := local_champions()) is not None:
        return found
    # Only now, since starting MLflow takes several times as long as all the rest.
    from reactorml.tracking.registry.entry import champion_hashes
    from reactorml.tracking.store.opening import open_store

    return champion_hashes(open_store())


def _links(project: Path, index: Path, champions: list[tuple[str, str]]) -> list[Link]:
    """A project's reports, with those of champions first."""
    results = project / "results"
    links = []
    for path in sorted(results.rglob("report.html")):
        with path.open(encoding="utf-8", errors="replace") as page:
            title = title_of(page.read(HEAD_LENGTH))
        name = path.parent.relative_to(project if path.parent == results else results).as_posix()
        there, back = (
            to.relative_to(start.parent, walk_up=True).as_posix()
            for start, to in permutations([index, path.resolve()])
        )
        own = model_hash(model) if (model := path.with_name("model")).is_dir() else None
        served = listed([served for served, folder_hash in champions if folder_hash == own])
        links.append(Link(name, title, there, back, served))
    if not links:
        raise InputError(f"{results} holds no report.html. Run `dvc repro` first.")
    return sorted(links, key=lambda link: not link.champion)


def _scores(project: Path) -> Listing:
    trainings, units = [], set()
    for model in project.glob("results/*/model"):
        card = read_card(model)
        metrics = json.loads((model.parent / "metrics.json").read_bytes())
        if not metrics.keys() & HEADLINES.keys():
            continue  # a campaign's answer, which its own report gives
        method = card.settings.get("method", "default")
        runs = f", {metrics['runs']:,} runs" if "runs" in metrics else ""
        family = f", {metrics['model']}" if "model" in metrics else ""
        units |= {card.units.get(output) for output in card.outputs}
        trainings.append(
            (f"{method} method{family}{runs}", model.parent.name, card.origin, metrics)
        )
    trainings.sort(key=lambda training: training[:2])
    unit = units.pop() if len(units) == 1 else None
    rows = [
        [
            label(words, unit if key in IN_OUTPUT_UNIT else None),
            *(format_score(key, metrics.get(key)) for *_, metrics in trainings),
        ]
        for key, words in HEADLINES.items()
        if any(metrics.get(key) is not None for *_, metrics in trainings)
    ]
    origins = " and ".join(sorted({origin for _, _, origin, _ in trainings}))
    headings = ["", *(method for method, *_ in trainings)]
    return Listing(f"{project.name}: held-out scores on {origins} data", rows, headings)
