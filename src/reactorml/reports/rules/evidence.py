"""A rule in plain words, and the occurrences behind it."""

from collections.abc import Mapping

import pandas as pd

from reactorml.reports.page.content import Block, Choice, Finding, Section, Table
from reactorml.reports.page.wording import count, listing
from reactorml.reports.rules.traces import trace_figure
from reactorml.rules.matches import Matches
from reactorml.rules.mining.rule import Rule

MAX_RULES = 60
MAX_ROWS = 60
OUTCOMES = {
    "hit": "The event followed",
    "miss": "Counter-examples: the event did not follow",
    "impossible": "Not counted: the event could not happen, as the state already had that value",
    "unobserved": "Not counted: the batch ended, or the signal had a hole",
}
NOT_CAUSE = Finding(
    "Association is not cause. A rule says that an event tends to follow some actions. Both may "
    "answer to a third thing, such as a step of the procedure or an automatic sequence."
)


def actions_in_words(matches: Matches, rule: Rule) -> str:
    """`A turns on, then B turns off (3 times)`."""
    steps: list[tuple[str, int]] = []
    for itemset in rule.antecedent:
        words = listing(map(matches.events.describe_action, itemset))
        words += " together" if len(itemset) > 1 else ""
        repeats = steps.pop()[1] if steps and steps[-1][0] == words else 0
        steps.append((words, repeats + 1))
    return ", then ".join(f"{words} ({n} times)" if n > 1 else words for words, n in steps)


def rule_in_words(matches: Matches, rule: Rule) -> str:
    """A sentence without its full stop."""
    return (
        f"After {actions_in_words(matches, rule)}, within {rule.window:g} s: "
        f"{matches.events.describe(rule.event)}"
    )


def scores_in_words(scores: Mapping[str, float]) -> str:
    """What `Matches.scores` means, as a clause about the significant rules."""
    events = count(int(scores["events"]), "event")
    if not scores["warnings"]:
        return f"gave no warning; there {'was' if scores['events'] == 1 else 'were'} {events}"
    recall = f" (recall {scores['recall']:.0%})" if scores["events"] else ""
    return (
        f"gave {count(int(scores['warnings']), 'warning')}, of which {scores['borne_out']:,} "
        f"came true (precision {scores['precision']:.0%}), and foretold {scores['foretold']:,} of "
        f"{events}{recall}: F1 {scores['f1']:.2f}"
    )


def scores_table(matches: Matches, caption: str) -> Table:
    """The significant rules' warnings, event by event."""
    totals = matches.counts().drop(columns="batch").groupby("event", sort=False).sum()
    totals = totals.sort_values("foretold", ascending=False, kind="stable").reset_index()
    totals.columns = pd.Index(["Event", "Warnings", "Came true", "Events", "Foretold"])
    return Table(totals, caption)


def evidence_section(matches: Matches) -> Section:
    """A selector of rules, each with its traces and its occurrences."""
    numbers = [number for number, fired in enumerate(matches.fired) if len(fired)]
    if not numbers:
        return Section("Occurrences", [])
    # Each event's first rule, then each one's second, so that a prolific event hides no other.
    rules = pd.DataFrame(
        [(matches.rules[n].event, not matches.rules[n].significant) for n in numbers],
        index=numbers,
        columns=["event", "doubtful"],
    )
    rules["turn"] = rules.groupby("event").cumcount()
    shown = sorted(rules.sort_values(["doubtful", "turn"], kind="stable").index[:MAX_RULES])
    options = {}
    for number in shown:
        rule = matches.rules[number]
        label = f"{number + 1}. {actions_in_words(matches, rule)} \N{RIGHTWARDS ARROW} {rule.event}"
        options[label] = _evidence(matches, number)
    note = (
        f"This page draws {len(shown)} of the {count(len(numbers), 'rule')} that fired, and lists "
        f"up to {MAX_ROWS} occurrences of each outcome. occurrences.csv has them all."
    )
    return Section("Occurrences", [note, Choice("Rule", options)])


def _evidence(matches: Matches, number: int) -> list[Block]:
    rule, fired, log = matches.rules[number], matches.fired[number], matches.log
    sentence = f"{rule_in_words(matches, rule)}."
    sentence += "" if rule.significant else " The rule is not significant: chance could give it."
    if rule.zero_lag:
        sentence += " Action and event share a timestamp, so their order is unknown."
    signal = matches.events.signal_of(rule.event)
    blocks: list[Block] = [sentence, trace_figure(log, signal, fired, rule.window)]
    for outcome, title in OUTCOMES.items():
        every = fired[fired["outcome"] == outcome]
        if len(rows := every.head(MAX_ROWS)):
            table = pd.DataFrame({"Batch": [log.batches[batch] for batch in rows["batch"]]})
            if len(rule.antecedent) > 1:
                table["First action"] = log.stamp(rows["start"].to_numpy())
            table["Last action"] = log.stamp(rows["time"].to_numpy())
            if outcome == "hit":
                table["Lag (s)"] = rows["lag"].to_numpy()
            rest = f" (the first {MAX_ROWS} of {len(every):,})" if len(every) > MAX_ROWS else ""
            blocks.append(Table(table, f"{title}{rest}."))
    return blocks
