"""Rules, warnings and scores in plain words, for the reports and the terminal alike."""

from collections.abc import Mapping

import numpy as np

from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing
from reactorml.rules.events.states import amount
from reactorml.rules.events.timeline import written
from reactorml.rules.log.durations import in_words
from reactorml.rules.matches import Matches
from reactorml.rules.mining.rule import Rule

NOT_CAUSE = Finding(
    "A log shows association, not cause. An action and an event may both answer to something that "
    "was not logged, so check a finding against what you know of the plant."
)


def actions_in_words(matches: Matches, rule: Rule) -> str:
    """`A turns on, then B turns off (3 times)`."""
    steps: list[tuple[str, int]] = []
    for itemset in rule.antecedent:
        words = listing(map(matches.events.describe_action, itemset))
        words += " together" if len(itemset) > 1 else ""
        repeats = steps.pop()[1] if steps and steps[-1][0] == words else 0
        steps.append((words, repeats + 1))
    text = ", then ".join(f"{words} ({n} times)" if n > 1 else words for words, n in steps)
    if rule.move_limit:
        text += f" by more than {_size(matches, rule, rule.move_limit)}"
    return text


def rule_in_words(matches: Matches, rule: Rule) -> str:
    """A sentence without its full stop."""
    return (
        f"After {actions_in_words(matches, rule)}, {matches.events.describe(rule.event)} "
        f"within {in_words(rule.window)}"
    )


def finding_in_words(matches: Matches, rule: Rule) -> str:
    """The rule, how often against any other time, how soon, and what qualifies it."""
    sentences = [
        f"{rule_in_words(matches, rule)}: {rule.support:,} times of {rule.occurrences:,}, or "
        f"{rule.confidence:.0%} (95% interval {100 * rule.confidence_low:.0f} to "
        f"{rule.confidence_high:.0%}), against {percent(rule.base_rate or 0)} after any moment."
    ]
    if rule.median_lag:
        sentences.append(f"It typically takes {in_words(rule.median_lag)}.")
    if rule.min_move:
        sentences.append(
            f"The smallest move that did it was {_size(matches, rule, rule.min_move)}."
        )
    return " ".join([*sentences, *remarks(matches, rule)])


def remarks(matches: Matches, rule: Rule) -> list[str]:
    """Sentences on what works the action, what explains the rule, and what the rule explains."""
    found = []
    if rule.automatic:
        found.append(f"The action seems automatic, in answer to {rule.automatic}.")
    if rule.explained_by and rule.explained_by == rule.automatic:
        found.append("It is a reaction to what brings the event, and no finding.")
    elif rule.explained_by:
        found.append(f"It is explained by {rule.explained_by}, and no finding.")
    if rule.alike:
        found.append(f"This log cannot tell it from {listing(rule.alike, 4, 'or')}.")
    name = written(rule.itemsets)
    along = [
        other.antecedent[-1][0]
        for other in (matches.rules if rule.significant else ())
        if (other.event, other.explained_by) == (rule.event, name)
        and written(other.itemsets) not in rule.alike
    ]
    if along:
        found.append(f"{listing(along, 4)} only {'come' if along[1:] else 'comes'} along with it.")
    return found


def warning_in_words(matches: Matches, rule: Rule, time: float) -> str:
    """The firing of a rule at a time on the log's axis, whose event is still to come."""
    (when,), (due,) = matches.log.stamp([time]), matches.due(np.array([time]), rule.window)
    return (
        f"At {when}, {actions_in_words(matches, rule)}. Expected by {due}: "
        f"{matches.events.describe(rule.event)}. That followed {rule.support:,} times of "
        f"{rule.occurrences:,} when the rule was mined."
    )


def scores_in_words(scores: Mapping[str, float]) -> str:
    """What `Matches.scores` means, as a clause about the significant rules."""
    events = count(int(scores["events"]), "event")
    if not scores["warnings"]:
        were = "was" if scores["events"] == 1 else "were"
        return f"gave no warning whose outcome is known; there {were} {events}"
    recall = f" (recall {scores['recall']:.0%})" if scores["events"] else ""
    ahead = f", typically {in_words(scores['lead_time'])} ahead" if scores["foretold"] else ""
    return (
        f"gave {count(int(scores['warnings']), 'warning')}, of which {scores['borne_out']:,} "
        f"came true (precision {scores['precision']:.0%}), and foretold {scores['foretold']:,} of "
        f"{events}{recall}{ahead}. That is {amount(scores['false_warnings_per_day'], digits=2)} "
        "false warnings a day"
    )


def percent(share: float) -> str:
    """To two digits, so that a small share does not become 0%."""
    return f"{amount(100 * share, digits=2)}%"


def _size(matches: Matches, rule: Rule, size: float) -> str:
    setpoint = matches.events.changes(rule.antecedent[-1][0])[0].switch
    return amount(size, matches.events.units.get(setpoint, ""))
