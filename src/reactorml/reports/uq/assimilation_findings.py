"""What an assimilation found, in sentences for the report and the screen."""

import math

from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.posterior import Posterior

CONFLICT = 0.01
"""Measurements that the priors make less likely than this are in conflict with them."""
MUCH_OUTSIDE = 0.05
FEW_EFFECTIVE = 1000
METHODS = {
    "bmc": "Bayesian Monte Carlo",
    "nuts": "The No-U-Turn sampler",
    "ensemble": "The ensemble sampler",
}


def findings(posterior: Posterior, experiments: Experiments) -> list[Finding]:
    """What was learned, then the three checks on it."""
    return [
        *_informed(posterior),
        _conflict(posterior, experiments),
        _domain(posterior),
        _health(posterior),
    ]


def with_spread(mean: float, std: float) -> str:
    """`1.057 ± 0.058`: two digits of the standard deviation, and the mean to the same place."""
    if not 0 < std < math.inf:
        return f"{mean:.6g}"
    place = math.floor(math.log10(std)) - 1
    size = math.floor(math.log10(max(abs(mean), std)))
    if -3 <= size < 6:
        return f"{mean:.{max(-place, 0)}f} ± {std:.{max(-place, 0)}f}"
    unit = 10.0**size
    return f"({mean / unit:.{size - place}f} ± {std / unit:.{size - place}f})e{size}"


def _informed(posterior: Posterior) -> list[Finding]:
    rows = posterior.informed.merge(posterior.summary, on="name").sort_values("std_ratio")
    changes = [
        f"{row['name']} (from {with_spread(row['prior_mean'], row['prior_std'])} "
        f"to {with_spread(row['mean'], row['std'])})"
        for row in rows[rows["informed"]].to_dict("records")
    ]
    if not changes:
        return [Finding("The measurements inform no parameter on its own.", worrying=True)]
    found = [Finding(f"The measurements inform {listing(changes)}.")]
    if len(rest := rows[~rows["informed"]]):
        text = (
            f"They say little of {listing(rest['name'], 12)}: at least "
            f"{min(rest['std_ratio'].min(), 1):.0%} of the prior's true standard deviation is left."
        )
        found.append(Finding(text))
    return found


def _conflict(posterior: Posterior, experiments: Experiments) -> Finding:
    p_value = posterior.diagnostics["conflict_p_value"]
    shown = f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"
    if p_value >= CONFLICT:
        return Finding(f"The priors and the measurements do not conflict ({shown}).")
    rows = posterior.summary.set_index("name").loc[experiments.labels]
    spread = (rows["prior_std"] ** 2 + experiments.std**2) ** 0.5
    distance = ((rows["prior_mean"] - experiments.measured) / spread).abs()
    text = (
        f"The priors and the measurements conflict ({shown}), so the posterior is a compromise "
        f"that is too sure of itself. {distance.idxmax()} is furthest from its prior prediction, "
        f"by {distance.max():.1f} standard deviations. Check units and uncertainties, widen the "
        "priors, or allow for the model's own error with the setting discrepancy."
    )
    return Finding(text, worrying=True)


def _domain(posterior: Posterior) -> Finding:
    outside = posterior.diagnostics["outside_domain"]
    share = "None" if not outside else "Under 0.1%" if outside < 0.001 else f"{outside:.1%}"
    text = f"{share} of the posterior lies outside the domain that the model was made for."
    if outside < MUCH_OUTSIDE:
        return Finding(text)
    return Finding(f"{text} Its error is unknown there: add training runs that cover it.", True)


def _health(posterior: Posterior) -> Finding:
    figures = posterior.diagnostics
    effective = figures["effective_samples"]
    text = (
        f"{METHODS[posterior.method]} gave {count(round(effective), 'effective sample')} from "
        f"{count(int(figures['model_runs']), 'model run')}, so each mean is good to about "
        f"{effective**-0.5:.1%} of its standard deviation."
    )
    if "r_hat" in figures:
        text += f" The largest R-hat is {figures['r_hat']:.3f}."
    if failed := int(figures["failed_runs"]):
        text += f" {count(failed, 'run')} had no solution, and got no weight."
    return Finding(text, worrying=effective < FEW_EFFECTIVE)
