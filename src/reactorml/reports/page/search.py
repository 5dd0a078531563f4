"""A hyperparameter search, as every report shows it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Block, Figure, Table
from reactorml.reports.page.style import BLUE, GREY, INK, axis
from reactorml.reports.page.wording import count, listing
from reactorml.tuning import TrialRecord

BEST_TRIALS = 10


def search_blocks(trials: Sequence[TrialRecord]) -> list[Block]:
    """Each trial's score, and the best trials' parameters; nothing if none is complete."""
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete:
        return []
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [trial.number for trial in trials if trial.state == state],
            "y": [trial.value for trial in trials if trial.state == state],
            "marker": {"color": colour, "size": 8},
        }
        for state, name, colour in (("complete", "Complete", BLUE), ("pruned", "Pruned", GREY))
    ]
    values = np.array([trial.value for trial in complete])
    best = {
        "type": "scatter",
        "mode": "lines",
        "name": "Best so far",
        "x": [trial.number for trial in complete],
        "y": np.minimum.accumulate(values),
        "line": {"shape": "hv", "color": INK, "width": 1},
    }
    leaders = pd.DataFrame(
        {
            "Trial": complete[row].number,
            "Score": complete[row].value,
            **complete[row].params,
        }
        for row in np.argsort(values, kind="stable")[:BEST_TRIALS]
    )
    states = pd.Series([trial.state for trial in trials]).value_counts()
    layout = {"xaxis": axis("Trial"), "yaxis": axis("Score (lower is better)")}
    return [
        f"Optuna ran {count(len(trials), 'trial')}: "
        f"{listing(f'{number} {state}' for state, number in states.items())}.",
        Figure([*traces, best], layout, "A pruned trial was scored on fewer folds.", 340),
        Table(leaders, "The best complete trials."),
    ]
