"""How the default surrogate was chosen, and whether more runs would pay."""

import pandas as pd

from reactorml.reports.page.content import Block, Figure, Finding, Section, Table
from reactorml.reports.page.style import axis
from reactorml.reports.page.wording import listing
from reactorml.reports.surrogate.accuracy import per_output
from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.evaluation import gain_from_doubling

WORTHWHILE_GAIN = 0.1
"""Doubling a campaign pays if it removes this share of the error."""


def more_runs_findings(learning_curve: pd.DataFrame) -> list[Finding]:
    """A plain statement of what a larger campaign would bring."""
    gains = gain_from_doubling(learning_curve)
    if gains.empty:
        return [Finding("There are too few runs for a learning curve.")]
    paying, flat = gains[gains >= WORTHWHILE_GAIN], gains[gains < WORTHWHILE_GAIN]
    findings = []
    if len(paying):
        span = " to ".join(dict.fromkeys(f"{gain:.0%}" for gain in (paying.min(), paying.max())))
        which = f" for {listing(paying.index)}" if len(flat) else ""
        findings.append(
            f"More runs would pay{which}: if the learning curve's trend holds, twice as many "
            f"would cut the error by about {span}."
        )
    if len(flat):
        which = f" for {listing(flat.index)}" if len(paying) else ""
        findings.append(
            f"More runs would hardly pay{which}: twice as many would cut the error by less than "
            f"{WORTHWHILE_GAIN:.0%}. Noise or rounding in the output, or a missing input, "
            "has this effect."
        )
    return [Finding(text) for text in findings]


def leaderboard_section(fit: DefaultFit, outputs: list[str]) -> Section:
    def table(number: int) -> list[Block]:
        rows = fit.leaderboard[fit.leaderboard["output"] == outputs[number]]
        headings = {
            "candidate": "Candidate",
            "rmse": "RMSE",
            "mae": "Mean absolute error",
            "weight": "Weight in the blend",
        }
        frame = rows.sort_values("rmse", kind="stable")[list(headings)].rename(columns=headings)
        caption = "Cross-validated on the training runs, best first. The model is the blend."
        return [Table(frame, caption)]

    return Section("Leaderboard", per_output(outputs, table))


def learning_section(fit: DefaultFit, outputs: list[str]) -> Section:
    def plot(number: int) -> list[Block]:
        curve = fit.learning_curve[fit.learning_curve["output"] == outputs[number]]
        runs = curve["runs"].tolist()
        trace = {"type": "scatter", "mode": "lines+markers", "x": runs, "y": curve["rmse"].tolist()}
        layout = {
            "xaxis": axis("Training runs", type="log", tickvals=runs),
            "yaxis": axis(f"RMSE of {outputs[number]}", type="log", dtick="D2"),
        }
        caption = "While the line falls, more runs pay. It flattens at the noise of the output."
        return [Figure([trace], layout, caption, height=340)]

    return Section("Learning curve", per_output(outputs, plot) if len(fit.learning_curve) else [])
