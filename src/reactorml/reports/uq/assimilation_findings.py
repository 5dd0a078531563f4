"""What an assimilation found, in sentences for the report and the screen."""

import numpy as np
import pandas as pd
from scipy.stats import binom

from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing, quantity
from reactorml.reports.uq.numbers import with_spread
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.pilot import BEYOND_CHANCE, beyond_chance
from reactorml.uq.assimilation.posterior import Posterior

OUTPUTS_NAMED = 3
ALIKE = 10
"""Outputs whose intervals are within this factor of each other get one mean width."""
MUCH_OUTSIDE = 0.05
FEW_EFFECTIVE = 1000
METHODS = {
    "bmc": "Bayesian Monte Carlo",
    "nuts": "The No-U-Turn sampler",
    "ensemble": "The ensemble sampler",
}


def findings(posterior: Posterior, experiments: Experiments) -> list[Finding]:
    """How well the measurements are predicted, what was learned, and the checks on it."""
    learned = posterior.discrepancies is not None
    return [
        _fit(posterior, experiments),
        *([_discrepancy(posterior, experiments)] if learned else []),
        *_modes(posterior),
        *_informed(posterior, experiments.units),
        *([] if learned else _conflict(posterior, experiments)),
        _domain(posterior),
        _health(posterior),
    ]


def _fit(posterior: Posterior, experiments: Experiments) -> Finding:
    table, misfits = posterior.validation, posterior.misfits
    excess = (table["measured"].clip(table["lower"], table["upper"]) - table["measured"]).abs()
    excess = (excess / (table["upper"] - table["lower"]))[excess > 0].sort_values(ascending=False)
    covered = len(table) - len(excess)
    text = (
        f"Each predicted without itself, {covered:,} of {count(len(table), 'measured value')} "
        f"fell in their 95% intervals, which are on average {_widths(table, experiments)}."
    )
    bad = misfits[beyond_chance(misfits["misfit"].to_numpy())]
    sizes = [f"{row['name']} by {abs(row['misfit']):.1f}" for row in misfits.to_dict("records")]
    if bad.empty:
        text += f" The calibrated model's worst miss is {sizes[0]} of its standard deviations."
    else:
        text += (
            " The calibrated model misses some by more than chance allows, in their own standard "
            f"deviations: {listing((sizes[row] for row in bad.index), 4)}."
        )
        if posterior.discrepancies is None and not bad["beyond_chance"].any():
            text += (
                " The error allowed for the model is large enough to hide whether the code itself "
                "is at fault. More training runs near the posterior would tell."
            )
    if len(excess):
        text += f" Furthest outside its interval is {table['name'][excess.index[0]]}."
    few = binom.cdf(covered, len(table), 0.95) < BEYOND_CHANCE
    return Finding(text, worrying=few or len(bad) > 0 or posterior.discrepancies is not None)


def _widths(validation: pd.DataFrame, experiments: Experiments) -> str:
    """In the outputs' units where those can be told or pooled, and otherwise as a ratio."""
    widths = validation["upper"] - validation["lower"]
    outputs = np.array(experiments.outputs)[np.nonzero(experiments.is_measured)[1]]
    means = widths.groupby(outputs, sort=False).mean()
    units = [experiments.units.get(str(name)) for name in means.index]
    if 1 < len(means) <= OUTPUTS_NAMED:
        rows = zip(means.items(), units, strict=True)
        return listing(f"{quantity(f'{w:.3g}', unit)} wide for {name}" for (name, w), unit in rows)
    if len(set(units)) == 1 and means.max() <= ALIKE * means.min():
        return f"{quantity(f'{widths.mean():.3g}', units[0])} wide"
    return f"{np.mean(widths / experiments.std) / 3.92:.1f} times as wide as the measurements' own"


def _discrepancy(posterior: Posterior, experiments: Experiments) -> Finding:
    assert posterior.discrepancies is not None
    table, figures = posterior.discrepancies, posterior.diagnostics
    sizes = {
        row["output"]: f"±{quantity(f'{row["std"]:.2g}', experiments.units.get(row['output']))} "
        f"for {row['output']}"
        for row in table.to_dict("records")
    }
    outputs = np.array(experiments.outputs)[np.nonzero(experiments.is_measured)[1]]
    missed = posterior.misfits[: max(posterior.misfits["beyond_chance"].sum(), 1)]
    worst = pd.Series(outputs, experiments.labels)[missed["name"]].unique()
    text = (
        "No likely values of the parameters match the measurements, which conflict with the model "
        f"({_shown(min(figures['conflict_p_value'], figures['misfit_p_value']))}), most at "
        f"{posterior.misfits['name'][0]}. So the code's "
        "discrepancy, its own error against reality, was learned with the parameters. Its standard "
        f"deviation is {listing(sizes[name] for name in worst[:OUTPUTS_NAMED])}"
    )
    if table["share"].notna().any() and (len(table) > OUTPUTS_NAMED or len(table) == 1):
        text += f", and typically {table['share'].median():.0%} of the measured values"
    text += (
        ". The posterior allows for it, and so does propagating from the posterior. Check the "
        "units and uncertainties of the worst measurements, and whether the priors are too narrow."
    )
    return Finding(text, worrying=True)


def _modes(posterior: Posterior) -> list[Finding]:
    if posterior.modes is None:
        return []
    means = posterior.modes[posterior.parameters]
    spreads = posterior.summary.set_index("name")["prior_std"][posterior.parameters]
    apart = (means.std() / spreads).nlargest(2)
    telling = apart.index[apart >= apart.max() / 3]
    places = (
        f"{weight:.1%} near {', '.join(f'{name} = {row[name]:.4g}' for name in telling)}"
        for weight, (_, row) in zip(posterior.modes["weight"], means.iterrows(), strict=True)
    )
    text = (
        f"The posterior has {len(means)} modes, separate sets of parameters that fit: "
        f"{listing(places, 4)}. A mean may lie between them, so use the samples."
    )
    return [Finding(text, worrying=True)]


def _informed(posterior: Posterior, units: dict[str, str]) -> list[Finding]:
    rows = posterior.informed.merge(posterior.summary, on="name").sort_values("std_ratio")
    changes = [
        f"{row['name']} (from {with_spread(row['prior_mean'], row['prior_std'])} "
        f"to {quantity(with_spread(row['mean'], row['std']), units.get(row['name']))})"
        for row in rows[rows["informed"]].to_dict("records")
    ]
    if not changes:
        return [Finding("The measurements inform no parameter on its own.", worrying=True)]
    found = [Finding(f"The measurements inform {listing(changes)}.")]
    if len(rest := rows[~rows["informed"]]):
        text = (
            f"They say little of {listing(rest['name'], 12)}: any change from the prior is small, "
            "or within the error of the sampling or of the surrogate."
        )
        found.append(Finding(text))
    return found


def _shown(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value >= 0.001 else "p < 0.001"


def _conflict(posterior: Posterior, experiments: Experiments) -> list[Finding]:
    figures = posterior.diagnostics
    shown = _shown(figures["conflict_p_value"])
    if figures["misfit_p_value"] < BEYOND_CHANCE:
        shown = _shown(min(figures["conflict_p_value"], figures["misfit_p_value"]))
        text = (
            f"The model and the measurements conflict ({shown}), most at "
            f"{posterior.misfits['name'][0]}, so the posterior is too sure of itself. Leave out "
            "the setting discrepancy, and the code's error is learned."
        )
        return [Finding(text, worrying=True)]
    if figures["conflict_p_value"] >= BEYOND_CHANCE:
        # The p-value of the whole is no comfort beside a single bad miss.
        if beyond_chance(posterior.misfits["misfit"].to_numpy()).any():
            return []
        return [Finding(f"The priors and the measurements do not conflict ({shown}).")]
    rows = posterior.summary.set_index("name").loc[experiments.labels]
    spread = (rows["prior_std"] ** 2 + experiments.std**2) ** 0.5
    distance = ((rows["prior_mean"] - experiments.measured) / spread).abs()
    text = (
        f"The priors and the measurements conflict ({shown}): the model fits only with parameters "
        f"that the priors hold unlikely. {distance.idxmax()} is furthest from its prior "
        f"prediction, by {distance.max():.1f} standard deviations. Check units and uncertainties, "
        "or widen the priors."
    )
    return [Finding(text, worrying=True)]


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
