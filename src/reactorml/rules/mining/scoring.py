"""How well a set of rules foretells events, counted by event and not by rule.

A warning is a moment at which some rule for an event fires, so a rule and its sub-rules warn once.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reactorml.rules.events.timeline import Timeline
from reactorml.rules.mining.rule import Rule

COUNTS = ["warnings", "borne_out", "events", "foretold"]


def event_counts(
    timeline: Timeline, rules: Sequence[Rule], fired: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """`COUNTS` for each `event` and `batch` (a number), given each rule's firings.

    A firing after which the event was impossible or unobserved is no warning.
    """
    by_event: dict[str, list[pd.DataFrame]] = {}
    for rule, firings in zip(rules, fired, strict=True):
        by_event.setdefault(rule.event, []).append(firings)
    batches = np.arange(len(timeline.batches))
    tables = []
    for target in timeline.targets:
        warned = borne_out = foretold = np.empty(0)
        if target.name in by_event:
            firings = pd.concat(by_event[target.name])
            warned = firings.loc[firings["outcome"].isin(["hit", "miss"]), "time"].unique()
            borne_out = firings.loc[firings["outcome"] == "hit", "time"].unique()
            foretold = target.times[np.unique(np.searchsorted(target.times, borne_out))]
        counts = {
            name: np.bincount(timeline.batch_of(times), minlength=len(batches))
            for name, times in zip(COUNTS, (warned, borne_out, target.times, foretold), strict=True)
        }
        tables.append(pd.DataFrame({"event": target.name, "batch": batches, **counts}))
    if not tables:
        return pd.DataFrame(columns=["event", "batch", *COUNTS], dtype=int)
    return pd.concat(tables, ignore_index=True)


def event_scores(warnings: int, borne_out: int, events: int, foretold: int) -> dict[str, float]:
    """Precision (NaN without warnings), recall (NaN without events) and F1 (NaN without both)."""
    precision = borne_out / warnings if warnings else np.nan
    recall = foretold / events if events else np.nan
    f1 = 0.0 if warnings or events else np.nan
    if borne_out:
        f1 = 2 * precision * recall / (precision + recall)
    return {"precision": precision, "recall": recall, "f1": f1}
