"""A project's assimilations side by side, with any published ones, and the runs that they save."""

import json
from pathlib import Path

import pandas as pd

from reactorml.files.tables.io import read_table
from reactorml.reports.page.listing import Listing

PUBLISHED = "published-posteriors.csv"
"""In a project's folder: `source, name, mean, std_percent`. Its names choose the rows shown."""


def posterior_listings(project: Path) -> list[Listing]:
    """Nothing, unless the project has results of `surrogate assimilate`."""
    folders = sorted(path.parent for path in project.glob("results/*/posterior.csv"))
    if not folders:
        return []
    parts = []
    for folder in folders:
        own = read_table(folder / "posterior.csv", text=["name"])
        parts.append(
            own.assign(source=folder.name, std_percent=100 * own["std"] / own["mean"].abs())
        )
    if (project / PUBLISHED).is_file():
        parts.insert(0, read_table(project / PUBLISHED, text=["source", "name"]))
    every = pd.concat(parts)
    every["cell"] = list(
        map("{:#.5g} ({:.2f})".format, every["mean"], every["std_percent"], strict=True)
    )
    table = every.pivot(index="name", columns="source", values="cell")
    table = table.loc[parts[0]["name"].unique(), every["source"].unique()].fillna("-")

    title = f"{project.name}: posterior means (standard deviations in % of the mean)"
    # Underscores become spaces, so that a narrow terminal breaks the headings between words.
    headings = ["", *(source.replace("_", " ") for source in table.columns)]
    return [Listing(title, table.reset_index().to_numpy().tolist(), headings), _saved(folders)]


def _saved(folders: list[Path]) -> Listing:
    rows = []
    for folder in folders:
        metrics = json.loads((folder / "metrics.json").read_bytes())
        if trained := metrics.get("training_runs"):
            needed = metrics["model_runs"]
            label = folder.name.replace("_", " ")
            rows.append([label, f"{needed:,}", f"{trained:,}", f"{needed / trained:.3g} times"])
    headings = ["", "without a surrogate", "to train it", "saving"]
    return Listing(f"{folders[0].parents[1].name}: runs of the full model", rows, headings)
