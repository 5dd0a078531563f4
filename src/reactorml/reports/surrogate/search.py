"""How the default surrogate was chosen, and whether more runs would pay."""

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Block, Figure, Finding, Section, Table
from reactorml.reports.page.style import axis
from reactorml.reports.page.wording import listing
from reactorml.reports.surrogate.accuracy import per_output
from reactorml.surrogate.advice import gain_from_doubling, known_noise
from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.runs.table import Runs
from reactorml.units import label

WORTHWHILE_GAIN = 0.1
"""Doubling a campaign pays if it removes this share of the error."""
NOISE_SHARE = 0.5
"""Noise is worth naming if it is this share of the error."""


def more_runs_findings(learning_curve: pd.DataFrame, runs: Runs) -> list[Finding]:
    """A plain statement of what a larger campaign would bring."""
    if runs.design.levels:
        text = (
            "To lower the error, add runs between the levels. Scattered runs, as surrogate sample "
            "draws them, teach more than as many on a grid."
        )
        return [Finding(text)]
    gains, noises = {}, []
    for name, y in zip(runs.outputs, runs.y.T, strict=True):
        curve = learning_curve[learning_curve["output"] == name]
        noise, proof = known_noise(runs.x, y)
        if gain := gain_from_doubling(curve, noise):
            gains[name] = gain
        if noise and noise > NOISE_SHARE * curve["rmse"].iloc[-1]:
            noises.append(f"{noise:.2g} in {name} ({proof})")
    if not gains:
        return [Finding("There are too few runs to tell whether more would pay.")]
    verdicts: dict[str, list[str]] = {}
    for name, (low, high) in gains.items():
        verdict = "would pay" if low >= WORTHWHILE_GAIN else "may pay"
        verdicts.setdefault(verdict if high >= WORTHWHILE_GAIN else "would hardly pay", []).append(
            name
        )
    findings = []
    for verdict, names in verdicts.items():
        ends = np.array([gains[name] for name in names])
        which = f" for {listing(names)}" if len(runs.outputs) > 1 else ""
        findings.append(
            f"More runs {verdict}{which}: twice as many would probably cut the error by "
            f"{ends.min():.0%} to {ends.max():.0%}."
        )
    if noises:
        findings.append(f"No number of runs removes a scatter of {listing(noises)}.")
    return [Finding(text) for text in findings]


def leaderboard_section(fit: DefaultFit, outputs: list[str]) -> Section:
    def table(number: int) -> list[Block]:
        rows = fit.leaderboard[fit.leaderboard["output"] == outputs[number]]
        headings = {
            "candidate": "Candidate",
            "rmse": "RMSE",
            "mae": "Mean absolute error",
            "weight": "Weight in the blend",
            "folds": "Folds",
        }
        blend, rows = rows.iloc[-1], rows.iloc[:-1]
        frame = rows.sort_values("rmse", kind="stable")[list(headings)].rename(columns=headings)
        caption = (
            "Cross-validated on the training runs, best first. A candidate that was far behind "
            "after one fold got no more. The model is the blend, with an RMSE of "
            f"{blend['rmse']:.3g}."
        )
        if number in fit.students:
            caption += " To predict faster, one network has learnt the blend, and stands in for it."
        return [Table(frame, caption)]

    return Section("Leaderboard", per_output(outputs, table))


def learning_section(fit: DefaultFit, outputs: list[str], units: dict[str, str]) -> Section:
    def plot(number: int) -> list[Block]:
        curve = fit.learning_curve[fit.learning_curve["output"] == outputs[number]]
        runs = curve["runs"].tolist()
        trace = {"type": "scatter", "mode": "lines+markers", "x": runs, "y": curve["rmse"].tolist()}
        errors, name = curve["rmse"].clip(lower=1e-300), outputs[number]
        ticks = np.geomspace(
            errors.min(), errors.max(), 5 if errors.max() > 1.5 * errors.min() else 2
        )
        ticks = np.unique([float(f"{tick:.2g}") for tick in ticks])
        layout = {
            "xaxis": axis(
                "Training runs", type="log", tickvals=runs, ticktext=[f"{n:,}" for n in runs]
            ),
            "yaxis": axis(
                f"RMSE of {label(name, units.get(name))}",
                type="log",
                tickvals=ticks.tolist(),
                ticktext=[f"{tick:g}" for tick in ticks],
                range=np.log10([errors.min() / 1.2, errors.max() * 1.2]).tolist(),
            ),
        }
        caption = (
            "The leading candidate's error with fewer runs. While the line falls, more "
            "runs pay. If it is flat, repeat a few runs to test for noise."
        )
        return [Figure([trace], layout, caption, height=340)]

    return Section("Learning curve", per_output(outputs, plot) if len(fit.learning_curve) else [])
