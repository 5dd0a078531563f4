"""What kind of table the runs are, and how a model of them is therefore scored."""

import numpy as np

from reactorml.reports.page.wording import listing
from reactorml.surrogate.runs.table import Runs


def design_sentence(runs: Runs) -> str:
    """The design that was recognised, and what is held out because of it."""
    design, sentences = runs.design, []
    levels = listing(f"{runs.inputs[j]} ({len(own)})" for j, own in design.levels.items())
    if runs.axis:
        steps = np.median(np.bincount(runs.run))
        sentences.append(f"Each run is a curve of about {steps:.0f} steps along {runs.axis}.")
    elif len(runs.x) > runs.count:
        sentences.append(f"{len(runs.x):,} rows belong to {runs.count:,} distinct runs.")
    if design.kind == "grid":
        sentences.append(
            f"The runs form a grid, with few levels of {levels}, so whole levels are left out to "
            "score the model."
        )
    elif design.kind == "sweep":
        sentences.append(
            f"The runs are a sweep of one input at a time, through the levels of {levels}, so "
            "levels are left out to score the model. Cases that move two inputs at once are "
            "outside its domain."
        )
    elif design.cluster is not None:
        held = "Whole clusters are held out to score the model."
        apart = "Cases between the clusters are outside the model's domain."
        sentences.append(f"The runs lie in {design.cluster.max() + 1} separate clusters.")
        sentences.append(held if design.many_clusters else apart)
    elif sentences:
        sentences.append("Whole runs are held out to score the model.")
    return " ".join(sentences) or "The runs are scattered over the inputs' ranges."
