"""The report of `rules mine`."""

from collections.abc import Iterator

import pandas as pd

from reactorml.reports.page.content import Block, Choice, Finding, Section, Table, render_page
from reactorml.reports.page.wording import count, listing
from reactorml.reports.rules.evidence import evidence_section, scores_table
from reactorml.reports.rules.sentences import (
    NOT_CAUSE,
    actions_in_words,
    finding_in_words,
    percent,
    scores_in_words,
)
from reactorml.rules.events.timeline import written
from reactorml.rules.log.durations import in_words
from reactorml.rules.matches import Matches
from reactorml.rules.mining.rule import Rule
from reactorml.rules.study import UNSCORED, Study

MAX_HEADLINES = 5
MAX_RULES_PER_EVENT = 40
UNBROKEN_DASH = "\N{WORD JOINER}\N{EN DASH}\N{WORD JOINER}"
INDENT = "\N{EM SPACE}"


def mining_report(study: Study, origin: str) -> str:
    """The page, as HTML."""
    mined = study.mined
    by_event: dict[str, list[int]] = {}
    for number, rule in enumerate(mined.rules):
        by_event.setdefault(rule.event, []).append(number)
    explained = {event: ns for event, ns in by_event.items() if mined.rules[ns[0]].significant}
    tables: list[Block] = [_event_table(mined, *group) for group in explained.items()]
    doubtful = {
        event: [_event_table(mined, event, numbers)]
        for event, numbers in by_event.items()
        if event not in explained
    }
    if doubtful:
        tables.append(Choice("Events with no significant rule", doubtful))
    sections = [
        Section("Rules by event", [_legend(study), *tables] if tables else []),
        evidence_section(mined),
        _nothing_found(study, explained),
        _held_out(study),
        _preparation(mined),
    ]
    return render_page("Operator rules", origin, list(mining_findings(study)), sections)


def headlines(matches: Matches) -> list[str]:
    """The first few findings, one for each last action and signal."""
    # One effect shows in every state of its signal, and in many variants of its earlier actions.
    first: dict[tuple[tuple[str, ...], str], int] = {}
    for number, rule in enumerate(matches.rules):
        if rule.significant:
            first.setdefault((rule.itemsets[-1], matches.events.signal_of(rule.event)), number)
    return [
        f"Rule {number + 1}. {finding_in_words(matches, matches.rules[number])}"
        for number in list(first.values())[:MAX_HEADLINES]
    ]


def rules_in_numbers(matches: Matches) -> str:
    """How many rules there are of each kind."""
    significant = [rule for rule in matches.rules if rule.significant]
    explained = sum(bool(rule.explained_by) for rule in matches.rules)
    doubtful = len(matches.rules) - len(significant) - explained
    where = count(len(matches.log.batches), "batch", "batches")
    text = f"No significant rule was found in {where}."
    if significant:
        text = (
            f"{count(len(significant), 'significant rule')} in {where}, for "
            f"{len({rule.event for rule in significant})} of "
            f"{count(len(matches.timeline.targets), 'kind')} of event. Significant means that "
            "neither chance nor another rule explains it."
        )
    others = [
        f"{count(number, 'rule')} that {why}"
        for number, why in ((explained, "something else explains"), (doubtful, "chance could give"))
        if number
    ]
    return f"{text} Also listed: {listing(others)}." if others else text


def mining_findings(study: Study) -> Iterator[Finding]:
    """What the report opens with."""
    mined = study.mined
    significant = [rule for rule in mined.rules if rule.significant]
    explained = {rule.event for rule in significant}
    yield from map(Finding, headlines(mined))
    yield Finding(rules_in_numbers(mined))
    if not mined.timeline.actions:
        yield Finding("No control moves often enough to make a rule from.", worrying=True)
    if unordered := [
        n for n, rule in enumerate(mined.rules, 1) if rule.significant and rule.zero_lag
    ]:
        yield Finding(
            f"The order is unknown in rule{'s' * (len(unordered) > 1)} {listing(unordered)}: "
            "action and event share a timestamp, so the action may be the response."
        )
    signals = {
        target.name: mined.events.signal_of(target.name) for target in mined.timeline.targets
    }
    if silent := sorted(set(signals.values()) - {signals[event] for event in explained}):
        yield Finding(f"No significant rule concerns {listing(silent, last='or')}.")
    if not study.held_out:
        yield Finding(UNSCORED, worrying=True)
    elif (scores := study.held_out.scores())["warnings"] or significant:
        yield Finding(
            f"On {_held_out_part(study.held_out, mined)}, the significant rules of the earlier "
            f"data {scores_in_words(scores)}.",
            worrying=_falls_short(study.held_out),
        )
    yield NOT_CAUSE


def _falls_short(held_out: Matches) -> bool:
    """Whether the events came under half as often as the rules had promised."""
    table = held_out.by_rule().query("significant")
    promised = (table["confidence_mined"] * (table["hits"] + table["misses"])).sum()
    return bool(2 * table["hits"].sum() + 1 < promised)


def _legend(study: Study) -> str:
    mining = study.model.mining
    counting = (
        "Support and confidence are counted the paper's way, in runs of actions."
        if mining.method == "paper"
        else "Support is how often the event followed the last action within the window, and "
        "confidence is that as a share of the occasions on which it could."
    )
    return (
        f"{counting} The base rate is that share after any moment. "
        f"A rule is significant at "
        f"p \N{LESS-THAN OR EQUAL TO} {mining.alpha:g}, after allowing for all the rules, windows "
        "and events searched. A rule that adds actions to another, or that another explains, "
        "stands under it."
    )


def _families(matches: Matches, numbers: list[int]) -> Iterator[tuple[int, int]]:
    """Each rule's number and depth, parents first. A family ranks as its best member does."""
    named = {written(matches.rules[number].itemsets): number for number in numbers}
    children: dict[int | None, dict[int, None]] = {}
    for number in numbers:
        member: int | None = number
        while member is not None:
            rule = matches.rules[member]
            parent = named.get(rule.explained_by or rule.parent or "")
            children.setdefault(parent, {})[member] = None
            member = parent

    def walk(parent: int | None, depth: int) -> Iterator[tuple[int, int]]:
        for child in children.get(parent, ()):
            yield child, depth
            yield from walk(child, depth + 1)

    return walk(None, 0)


def _event_table(matches: Matches, event: str, numbers: list[int]) -> Table:
    rows = []
    for number, depth in _families(matches, numbers[:MAX_RULES_PER_EVENT]):
        rule = matches.rules[number]
        branch = f"{INDENT * depth}\N{DOWNWARDS ARROW WITH TIP RIGHTWARDS} " if depth else ""
        interval = f" ({100 * rule.confidence_low:.0f}{UNBROKEN_DASH}{rule.confidence_high:.0%})"
        rows.append(
            {
                "Rule": number + 1,
                "After": branch + actions_in_words(matches, rule),
                "Support": f"{rule.support:,} of {rule.occurrences:,}",
                "Confidence (95% interval)": f"{rule.confidence:.0%}{interval}",
                "Base rate": percent(rule.base_rate or 0),
                "Window": in_words(rule.window),
                "Median lag": _lag(rule.median_lag, rule.zero_lag),
                "p": None if rule.p_value is None else f"{rule.p_value:.2g}",
                "Verdict": _verdict(rule),
            }
        )
    caption = f"{event}: {matches.events.describe(event)}."
    if len(numbers) > len(rows):
        caption += f" The best {len(rows)} of {len(numbers):,} rules; rules.csv has all."
    return Table(pd.DataFrame(rows), caption)


def _verdict(rule: Rule) -> str:
    if rule.explained_by:
        kind = "A reaction to" if rule.explained_by == rule.automatic else "Explained by"
        return f"{kind} {rule.explained_by}"
    verdict = "Significant" if rule.significant else "May be chance"
    return verdict + ", automatic" * bool(rule.automatic) + ", not told apart" * bool(rule.alike)


def _lag(median: float | None, zero: bool) -> str | None:
    return None if median is None else f"{in_words(median)}{', order unknown' if zero else ''}"


def _nothing_found(study: Study, explained: dict[str, list[int]]) -> Section:
    mined, needed = study.mined, study.model.mining.min_support
    rows = [
        {
            "Event": target.name,
            "Meaning": mined.events.describe(target.name),
            "Events": len(target.times),
            "Lags searched": f"0 to {in_words(target.max_lag)}",
            "Note": "too few events for a rule" if len(target.times) < needed else "",
        }
        for target in mined.timeline.targets
        if target.name not in explained
    ]
    text = (
        "No significant rule leads to these events. That does not clear the operators: an effect "
        "may be slower than the lags searched, too rare to show, or come from an unlogged control."
    )
    return Section("Nothing found", [text, Table(pd.DataFrame(rows))] if rows else [])


def _held_out_part(held_out: Matches, mined: Matches) -> str:
    log = held_out.log
    if log.batches == mined.log.batches:
        return f"the held-out end of the log, from {log.stamp(log.bounds[:1, 0])[0]}"
    return f"held-out batch{'es' * (len(log.batches) > 1)} {listing(log.batches)}"


def _held_out(study: Study) -> Section:
    if not study.held_out:
        return Section("Held-out check", [])
    part = _held_out_part(study.held_out, study.mined)
    text = (
        f"Cut-offs and rules were first fitted without {part}, and then matched "
        "there. A warning is a moment at which a significant rule fires. Recall counts every "
        "event, including those that no action brings about."
    )
    return Section("Held-out check", [text, scores_table(study.held_out, "Each event's warnings.")])


def _preparation(matches: Matches) -> Section:
    timeline = matches.timeline
    size = (
        f"The log holds {count(len(timeline.action_times), 'action')} of "
        f"{count(len(timeline.actions), 'kind')}, after the control filter."
    )
    return Section("Reading and control filter", [*matches.log.notes, *matches.events.notes, size])
