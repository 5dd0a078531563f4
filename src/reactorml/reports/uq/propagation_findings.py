"""What a propagation found, in sentences for the report and the terminal."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing, quantity
from reactorml.reports.uq.numbers import chance, rounded
from reactorml.uq.propagation.exceedance import ANY
from reactorml.uq.propagation.monte_carlo import Propagation
from reactorml.uq.propagation.sources import DEFAULT, KNOWN, POSTERIOR, PRIOR, InputSources

SOURCES = {
    POSTERIOR: "Drawn jointly from the posterior",
    PRIOR: "Drawn from the priors",
    KNOWN: "Plain numbers in the priors",
    DEFAULT: "Left at the model's defaults",
}
OUTPUTS_NAMED = 6
WORRYING_OUTSIDE = 0.01
WORRYING_ERROR_SHARE = 0.25
WORTH_NAMING = 0.05
VAGUE = 3
"""A probability is a caution if it could be this many times smaller, or larger."""


def limit_name(row: Mapping[Hashable, Any], result: Propagation) -> str:
    """The event that a row of the exceedance table counts."""
    if row["side"] == ANY:
        return "any output beyond its limit"
    limit = quantity(f"{row['limit']:.10g}", result.units.get(row["output"]))
    name = f"{row['output']} {'above' if row['side'] == 'upper' else 'below'} {limit}"
    return name if result.bands is None else f"{name} anywhere along its curve"


def source_findings(sources: InputSources) -> list[Finding]:
    """Which input came from where."""
    sentences = [
        f"{label}: {listing(names, 20)}."
        for source, label in SOURCES.items()
        if (names := [name for name, own in sources.of.items() if own == source])
    ]
    if sources.replaced:
        sentences.append(
            f"The posterior replaces {count(len(sources.replaced), 'distribution')} in the priors."
        )
    found = [Finding(" ".join(sentences))]
    if sources.discrepancy:
        measured = list(sources.discrepancy.outputs)
        text = (
            "The model's error includes the code's discrepancy from reality, which the "
            f"assimilation gave for {listing(measured, 4)}."
        )
        if others := [name for name in sources.model.outputs if name not in measured]:
            text += f" That of {listing(others, 4)}, with no measurement, is unknown and left out."
        found.append(Finding(text, worrying=bool(others)))
    if sources.pinned:
        text = (
            f"The priors fix {listing(sources.pinned)}, which the posterior also has. The plain "
            "number is used, and the other parameters are not conditioned on it. Remove it from "
            "the priors to use the posterior's values."
        )
        found.append(Finding(text, worrying=True))
    return found


def findings(result: Propagation, inputs: pd.DataFrame) -> list[Finding]:
    """The distributions, the limits, and what casts doubt on them."""
    found = [_distribution(result, name) for name in list(result.with_error)[:OUTPUTS_NAMED]]
    found += [_exceedance(row, result) for row in result.exceedance.to_dict("records")]
    found += _tolerance(result)
    if result.unpredictable:
        text = (
            f"The surrogate predicts {listing(result.unpredictable)} no better than a constant "
            "does, so no inputs are ranked. Such an output is constant but for noise or rounding, "
            "or else it needs far more runs."
        )
        found.append(Finding(text, worrying=True))
    if result.sobol_refusal:
        found.append(Finding(f"There are no Sobol indices. {result.sobol_refusal}"))
    if result.failed:
        text = (
            f"{count(result.failed, 'sample')} ({chance(result.failed / result.samples)}) had no "
            "solution. The distributions leave them out, so the tails may be too light."
        )
        found.append(Finding(text, worrying=True))
    if share := result.outside_domain / result.samples:
        text = f"{chance(share)} of the samples lie outside the domain where the model holds."
        if "outside" in inputs and inputs["outside"].any():
            worst = inputs[inputs["outside"] > 0].sort_values("outside", ascending=False)
            text += f" They pass the training range of {listing(worst['input'], 4)}."
        found.append(Finding(f"{text} The results include them.", share > WORRYING_OUTSIDE))
    noisy = [
        name
        for name, tally in result.with_error.items()
        if 0 < result.without_error[name].std ** 2 < (1 - WORRYING_ERROR_SHARE) * tally.std**2
        and name not in result.unpredictable
    ]
    if noisy:
        text = (
            f"{result.error_source.capitalize()} makes over {WORRYING_ERROR_SHARE:.0%} of the "
            f"variance of {listing(noisy)}. More training runs in the priors' range may narrow "
            "the surrogate's part."
        )
        found.append(Finding(text, worrying=True))
    return found


def _distribution(result: Propagation, name: str) -> Finding:
    tally, bare, unit = result.with_error[name], result.without_error[name], result.units.get(name)
    low, high = (rounded(value, tally.std) for value in tally.quantiles(np.array([0.025, 0.975])))
    is_peak = result.bands is not None and name in set(result.bands["output"])
    text = f"The maximum of {name} along its curve" if is_peak else name
    text += f" has mean {quantity(rounded(tally.mean, tally.std), unit)} and standard deviation "
    text += quantity(rounded(tally.std, tally.std), unit)
    if rounded(bare.std, bare.std) != rounded(tally.std, tally.std):
        text += f" ({rounded(bare.std, bare.std)} without {result.error_source})"
    text += f"; 95% lies between {low} and {quantity(high, unit)}."
    if result.sobol is not None:
        own = result.sobol[result.sobol["output"] == name]
        leading = own[(own["total"] >= WORTH_NAMING) & own["significant"]].head(3)
        if len(leading):
            pairs = zip(leading["input"], leading["total"], strict=True)
            named = listing(f"{cause} ({total:.2f})" for cause, total in pairs)
            text += f" By total Sobol index, it depends most on {named}."
    return Finding(text)


def has_error(result: Propagation) -> bool:
    """Whether the model is anything but exact."""
    return any(own.std != result.without_error[name].std for name, own in result.with_error.items())


def _exceedance(row: Mapping[Hashable, Any], result: Propagation) -> Finding:
    event, uncertain = limit_name(row, result), has_error(result)
    if row["probability"] > 0:
        text = (
            f"The probability of {event} is {chance(row['probability'])} (95% interval "
            f"{chance(row['lower'])} to {chance(row['upper'])}"
        )
        text += f", with {result.error_source})." if uncertain else ")."
    else:
        text = (
            f"No sample has {event}. That shows only that the probability is below "
            f"{chance(row['upper'])}."
        )
    if chance(row["upper_bound"]) != chance(row["upper"]):
        text += (
            " Counting failed and out-of-domain samples as exceeding, it is up to "
            f"{chance(row['upper_bound'])}."
        )
    if vague := uncertain and row["probability"] > VAGUE * row["lower"]:
        text += (
            f" The answer is no surer than that because of {result.error_source} near the limit. "
            "surrogate suggest chooses the runs that narrow the surrogate's part."
        )
    return Finding(text, worrying=vague or row["upper_bound"] > VAGUE * row["upper"])


def _tolerance(result: Propagation) -> list[Finding]:
    if result.tolerance is None:
        return []
    rows = result.tolerance.dropna().head(OUTPUTS_NAMED)
    bounds = []
    for row in rows.to_dict("records"):
        name, spread = row["output"], result.with_error[row["output"]].std
        upper, lower = (
            quantity(rounded(row[side], spread), result.units.get(name))
            for side in ("upper", "lower")
        )
        bounds.append(f"{name} is at most {upper}, or on the other side at least {lower}")
    text = (
        f"By Wilks' tolerance limits from {count(result.tolerance['runs'][0], 'run')} of the code "
        f"itself, in 95% of cases and with 95% confidence {'; '.join(bounds)}."
    )
    return [Finding(text)] if bounds else []
