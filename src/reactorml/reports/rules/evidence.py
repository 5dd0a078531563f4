"""The occurrences behind each rule, and the warnings for each event."""

import pandas as pd

from reactorml.reports.page.content import Block, Choice, Section, Table
from reactorml.reports.page.wording import count
from reactorml.reports.rules.sentences import actions_in_words, remarks, rule_in_words
from reactorml.reports.rules.traces import trace_figure
from reactorml.rules.log.durations import in_words
from reactorml.rules.matches import Matches

MAX_RULES = 60
MAX_ROWS = 60
OUTCOMES = {
    "hit": "The event followed",
    "miss": "Counter-examples: the event did not follow",
    "impossible": "Not counted: the event could not happen, as the state already had that value",
    "unobserved": "Not counted: the batch ended, or the signal had a hole",
    "pending": "Not counted: the log ends before the event is due",
}


def scores_table(matches: Matches, caption: str) -> Table:
    """The significant rules' warnings, event by event."""
    totals = matches.by_event().sort_values("foretold", ascending=False, kind="stable")
    table = {
        "Event": totals["event"],
        "Events": totals["events"],
        "Foretold": totals["foretold"],
        "Recall": totals["recall"].map("{:.0%}".format, na_action="ignore"),
        "Warnings": totals["warnings"],
        "Came true": totals["borne_out"],
        "False warnings a day": totals["false_per_day"],
        "Lead time": totals["lead_time"].map(in_words, na_action="ignore"),
    }
    terms = (
        "Recall is the share of the events that a warning foretold. The lead time is the median "
        "time from an event's first warning to the event."
    )
    return Table(pd.DataFrame(table), f"{caption} {terms}")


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
    if not rule.significant and not rule.explained_by:
        sentence += " The rule is not significant: chance could give it."
    sentence = " ".join([sentence, *remarks(matches, rule)])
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
