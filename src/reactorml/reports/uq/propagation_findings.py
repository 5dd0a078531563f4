"""What a propagation found, in sentences for the report and the terminal."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing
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


def rounded(value: float, spread: float) -> str:
    """A value with the digits that show a hundredth of its spread, or six if it has none."""
    if not (value and spread):
        return f"{value:.6g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(spread)) + 3
    return f"{value:.{min(max(digits, 3), 12)}g}"


def chance(probability: float) -> str:
    """A percentage, or a power of ten for a rare event."""
    return f"{100 * probability:.3g}%" if probability >= 1e-4 else f"{probability:.1e}"


def limit_name(row: Mapping[Hashable, Any]) -> str:
    """The event that a row of the exceedance table counts."""
    if row["side"] == ANY:
        return "any output beyond its limit"
    return f"{row['output']} {'above' if row['side'] == 'upper' else 'below'} {row['limit']:.10g}"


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
    found += [_exceedance(row) for row in result.exceedance.to_dict("records")]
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
    ]
    if noisy:
        text = (
            f"The surrogate's own error makes over {WORRYING_ERROR_SHARE:.0%} of the variance of "
            f"{listing(noisy)}. More training runs in the priors' range may narrow it."
        )
        found.append(Finding(text, worrying=True))
    return found


def _distribution(result: Propagation, name: str) -> Finding:
    tally, bare = result.with_error[name], result.without_error[name]
    low, high = (rounded(value, tally.std) for value in tally.quantiles(np.array([0.025, 0.975])))
    text = f"{name} has mean {rounded(tally.mean, tally.std)} and standard deviation "
    text += rounded(tally.std, tally.std)
    if rounded(bare.std, bare.std) != rounded(tally.std, tally.std):
        text += f" ({rounded(bare.std, bare.std)} without the surrogate's error)"
    text += f"; 95% lies between {low} and {high}."
    if result.sobol is not None:
        own = result.sobol[result.sobol["output"] == name]
        leading = own[own["total"] >= WORTH_NAMING].head(3)
        if len(leading):
            pairs = zip(leading["input"], leading["total"], strict=True)
            named = listing(f"{cause} ({total:.2f})" for cause, total in pairs)
            text += f" By total Sobol index, it depends most on {named}."
    return Finding(text)


def _exceedance(row: Mapping[Hashable, Any]) -> Finding:
    if row["exceeding"]:
        text = (
            f"The probability of {limit_name(row)} is {chance(row['probability'])} "
            f"(95% Monte Carlo interval {chance(row['lower'])} to {chance(row['upper'])})."
        )
    else:
        text = (
            f"No sample has {limit_name(row)}. That shows only that the probability is below "
            f"{chance(row['upper'])}."
        )
    if chance(row["upper_bound"]) != chance(row["upper"]):
        text += (
            " Counting failed and out-of-domain samples as exceeding, it is up to "
            f"{chance(row['upper_bound'])}."
        )
    return Finding(text)
