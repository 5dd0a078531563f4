"""The report of `rules match`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from reactorml.reports.page.content import Finding, Section, Table, render_page
from reactorml.reports.page.wording import count, listing
from reactorml.reports.rules.evidence import evidence_section, scores_table
from reactorml.reports.rules.sentences import (
    NOT_CAUSE,
    actions_in_words,
    scores_in_words,
    warning_in_words,
)
from reactorml.rules.matches import Matches

MAX_RULES = 300
MAX_PENDING = 10
ALPHA = 0.05


def matching_report(matches: Matches, origin: str, method: str) -> str:
    """The page, as HTML. `method` is that by which the rules were mined."""
    table = matches.by_rule()
    shown = table.head(MAX_RULES)
    comparison = pd.DataFrame(
        {
            "Rule": shown["rule"],
            "Event": shown["event"].map(matches.events.describe),
            "After": [actions_in_words(matches, rule) for rule in matches.rules[:MAX_RULES]],
            "Significant when mined": shown["significant"],
            "Fired": shown["fired"],
            "Followed": shown["hits"],
            "Not followed": shown["misses"],
            "Confidence then": shown["confidence_mined"],
            "Confidence now": shown["confidence"],
        }
    )
    caption = f"{len(shown):,} of {count(len(table), 'rule')}; rules.csv has all."
    if method == "paper":
        caption += " Confidence was then counted the paper's way, and is now counted in time."
    sections = [
        Section("Then and now", [Table(comparison, caption)] if len(table) else []),
        evidence_section(matches),
        Section("By event", [scores_table(matches, "The warnings of the significant rules.")]),
        Section("Reading", matches.log.notes),
    ]
    return render_page(
        "Operator rules on new data", origin, matching_findings(matches, method), sections
    )


def matching_findings(matches: Matches, method: str) -> list[Finding]:
    """The warnings that are still open, and then how the rules fared."""
    table, pending = matches.by_rule(), matches.pending()
    warnings = [
        Finding(
            f"Pending, by rule {n + 1}. {warning_in_words(matches, matches.rules[n], time)}", True
        )
        for n, time in pending[-MAX_PENDING:]
    ]
    if earlier := pending[:-MAX_PENDING]:
        warnings.append(
            Finding(f"occurrences.csv has {len(earlier):,} more that are pending.", True)
        )
    return [*warnings, *_findings(matches, table[table["significant"].astype(bool)], method)]


def _findings(matches: Matches, significant: pd.DataFrame, method: str) -> Iterator[Finding]:
    if significant.empty:
        yield Finding("The model has no significant rule, so it gives no warning.", worrying=True)
        return
    yield Finding(
        f"In {count(len(matches.log.batches), 'batch', 'batches')}, the significant rules "
        f"{scores_in_words(matches.scores())}."
    )
    if method != "paper" and (weaker := _weaker(matches, significant)):
        yield Finding(
            "The event follows less often than when the rule was mined, by more than chance "
            f"explains, for rule{'s' * (len(weaker) > 1)} {listing(weaker)}.",
            worrying=True,
        )
    if idle := int((significant["fired"] == 0).sum()):
        yield Finding(f"{idle:,} of {count(len(significant), 'significant rule')} never fired.")
    yield NOT_CAUSE


def _weaker(matches: Matches, table: pd.DataFrame) -> list[int]:
    """The rules whose confidence fell, by Fisher's exact test with Bonferroni's correction."""
    then = [matches.rules[number - 1] for number in table["rule"]]
    support, occurrences = np.array([(rule.support, rule.occurrences) for rule in then]).T
    hits, trials = table["hits"].to_numpy(), (table["hits"] + table["misses"]).to_numpy()
    chance = hypergeom.cdf(hits, occurrences + trials, support + hits, trials)
    return table["rule"][chance < ALPHA / len(table)].tolist()
