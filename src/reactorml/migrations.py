"""The one place where a stored model of each format version is turned into the next."""

from collections.abc import Callable
from typing import Any

type Json = dict[str, Any]


def _cases_by_content(card: Json, description: Json) -> None:
    """Format 2 gives every study's cases a loss and a weight, and knows them by their content.

    Format 1 did so for a surrogate's runs only. It knew cycles and batches by name.
    """
    groups, totals = card.pop("case_groups"), dict[str, tuple[float, float]]()
    for case, score in card.pop("case_scores").items():
        if score is not None:
            loss, weight = totals.get(groups.get(case, case), (0, 0))
            totals[groups.get(case, case)] = loss + score, weight + 1
    for case, (warnings, borne_out, events, foretold) in card.pop("case_counts").items():
        if warnings or events:
            totals[case] = warnings - borne_out + events - foretold, warnings + events
    card |= {"held_out": totals, "fitted": {}, "units_are_names": card["kind"] != "surrogate"}


# The first turns version 1 into 2, and so on. Each changes the card and the parameters'
# description in place. The description is empty when only the card is read.
STEPS: list[Callable[[Json, Json], None]] = [_cases_by_content]
FORMAT_VERSION = len(STEPS) + 1


def migrate(version: int, card: Json, description: Json | None = None) -> None:
    """Bring a card and its parameters' description from `version` to `FORMAT_VERSION`."""
    for step in STEPS[version - 1 :]:
        step(card, {} if description is None else description)
