"""The report of `surrogate campaign`: the answer against the number of runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from reactorml.reports.page.content import Block, Choice, Figure, Finding, Section, render_page
from reactorml.reports.page.style import BLUE, GREY, ORANGE, VERMILION, axis, translucent
from reactorml.reports.page.wording import count, listing
from reactorml.units import label
from reactorml.uq.campaign.aims import Aim, Survey
from reactorml.uq.campaign.course import CHECKED_RUNS, Course

MOST_DRAWN = 20
PURPOSES = {
    "accuracy": "to make the surrogate accurate wherever the priors reach",
    "limit": "to find the chance of passing a limit",
    "posterior": "to calibrate the parameters against the measurements",
}


def answer_in_words(aim: Aim, survey: Survey) -> str:
    """A sentence on the answer so far, and on how much the surrogate's error could change it."""
    if not survey.answer or not aim.emulator.krigings:
        return "the output has been the same in every run."
    if aim.name == "limit":
        value, lower, upper = (f"{p:.2g}" for p in survey.answer["probability"])
        moved = f"; the surrogate's error allows {lower} to {upper}" if lower != upper else ""
        return f"the chance of passing a limit is about {value}{moved}."
    share = (
        f"{100 * survey.unsettled:.2g}%" if survey.unsettled < 0.99 else f"{survey.unsettled:.0%}"
    )
    if aim.name == "posterior":
        return f"the surrogate's error is {share} of a measurement's standard deviation."
    errors = [
        f"{error:.3g}{_unit(aim, name)} in {name}" for name, (error, *_) in survey.answer.items()
    ]
    return f"the expected error is {listing(errors, 3)}, or {share} of the output's spread."


def progress_line(course: Course) -> str:
    """What to say after a batch."""
    emulator = course.aim.emulator
    failed = f", {n} failed" if (n := np.sum(~emulator.finished)) else ""
    state = answer_in_words(course.aim, course.survey()) if emulator.fitted else "too few to fit."
    return f"{count(len(emulator.x), 'run')}{failed}: {state}"


def findings(course: Course) -> list[Finding]:
    """Why the campaign ended, and how well it foresaw its own runs."""
    aim, emulator = course.aim, course.aim.emulator
    made = f"The campaign chose {count(len(emulator.x) - course.earlier, 'run')}"
    made += f" after {course.earlier:,} earlier ones" if course.earlier else ""
    ending = {
        "settled": f"It stopped short of its {course.settings.runs:,}, as the answer is settled.",
        "exhausted": "The priors leave no other case to run.",
        "spent": "That is its whole budget. Repeat it with more runs to carry on from here.",
    }[course.ending]
    if course.ending == "settled" and len(emulator.x) - course.earlier >= course.settings.runs:
        ending = "The answer is settled."
    found = [Finding(f"{made}, {PURPOSES[aim.name]}. {ending}")]
    if emulator.fitted and aim.name != "limit":
        words = answer_in_words(aim, course.survey())
        rough = aim.name == "posterior" and course.survey().unsettled > 0.5
        found.append(Finding(words[0].upper() + words[1:], worrying=rough))
    if len(course.errors) >= CHECKED_RUNS:
        latest = np.array(list(course.errors.values())[-CHECKED_RUNS:])
        misses = [
            f"{error:.3g}{_unit(aim, name)} in {name}"
            for name, error in zip(emulator.outputs, np.sqrt(np.mean(latest**2, 0)), strict=True)
        ]
        text = (
            f"The last {len(latest)} runs were predicted before they were made, with a typical "
            f"(root mean square) miss of {listing(misses, 3)}."
        )
        found.append(Finding(text))
    if failed := int(np.sum(~emulator.finished)):
        text = (
            f"{count(failed, 'run')} failed, and later ones were steered away from there. Where "
            "the code fails, the surrogate is a guess. runs.failures.csv gives the reasons."
        )
        found.append(Finding(text, worrying=True))
    return found


def campaign_report(
    course: Course, found: Sequence[Finding], origin: str, analysis: str | None
) -> str:
    """The HTML page. `analysis` names the file with the report of the final analysis."""
    link = Markup('<a href="{}">The final analysis</a> has a report of its own.').format(analysis)
    sections = [
        Section(
            "The answer against the number of runs", _history(course) + [link] * bool(analysis)
        ),
        Section("Where the runs were made", _places(course)),
    ]
    title = f"Campaign for {listing(course.aim.emulator.outputs, 2)}"
    return render_page(title, origin, found, sections)


def _unit(aim: Aim, name: str) -> str:
    return f" {unit}" if (unit := aim.emulator.units.get(name)) else ""


def _chosen(title: str, figures: dict[str, Figure]) -> list[Block]:
    if len(figures) > 1:
        return [Choice(title, {name: [figure] for name, figure in figures.items()})]
    return [*figures.values()]


def _history(course: Course) -> list[Block]:
    groups = list(course.history.groupby("quantity", sort=False))[:MOST_DRAWN]
    title = "Parameter" if course.aim.name == "posterior" else "Output"
    return _chosen(title, {str(name): _curve(course, str(name), own) for name, own in groups})


def _curve(course: Course, name: str, own: pd.DataFrame) -> Figure:
    emulator, runs = course.aim.emulator, own["runs"].tolist()
    named = label(name, emulator.units.get(name))
    line = {"x": runs, "y": own["value"].tolist(), "mode": "lines+markers", "line": {"color": BLUE}}
    layout: dict[str, Any] = {"xaxis": axis("Runs of the code")}
    if course.aim.name == "accuracy":
        column = emulator.outputs.index(name)
        misses = {
            "x": [row + 1 for row in course.errors],
            "y": [abs(errors[column]) for errors in course.errors.values()],
            "mode": "markers",
            "marker": {"color": ORANGE},
            "name": "Miss on the next run",
        }
        layout["yaxis"] = axis(f"Error of {named}", type="log", exponentformat="power")
        caption = (
            "The root mean square error that the surrogate expects over the priors, and its "
            "actual miss on each run before it saw it. Runs go where it is least sure, so the "
            "misses lie higher."
        )
        return Figure([line | {"name": "Expected error"}, misses], layout, caption)

    lower = own["lower"]
    if course.aim.name == "limit":
        # A logarithmic axis has no zero, so the band runs off its foot.
        top, last = own["upper"].max(), own["value"].iloc[-1] or own["upper"].iloc[-1]
        ends = np.log10([max(last, 1e-11) / 30, min(max(2 * top, 1e-9), 1e3 * last or 1.0, 1.0)])
        lower = lower.clip(lower=10 ** ends[0])
        layout["yaxis"] = axis(
            "Chance of passing a limit", type="log", exponentformat="power", range=ends.tolist()
        )
        caption = "The band shows how far the surrogate's error could move the chance (95%)."
    else:
        layout["yaxis"] = axis(named, exponentformat="power")
        caption = "The parameter's mean given the measurements, and its 95% interval."
    edge = {"x": runs, "mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}
    fill = {"fill": "tonexty", "fillcolor": translucent(BLUE, 0.2)}
    band = [edge | {"y": lower.tolist()}, edge | fill | {"y": own["upper"].tolist()}]
    caption += " These are the quick estimates that steered the runs, so they wobble a little."
    return Figure([*band, line], layout | {"showlegend": False}, caption)


def _places(course: Course) -> list[Block]:
    """The runs in the two inputs that the first output changes fastest with."""
    emulator = course.aim.emulator
    if not emulator.krigings:
        return []
    output, kriging = next(iter(emulator.krigings.items()))
    columns = np.flatnonzero(emulator.spans > 0)[np.argsort(-kriging.relevance)[:2]]
    names = [emulator.inputs[column] for column in np.sort(columns)]
    table = pd.DataFrame(np.hstack([emulator.x, emulator.y]))
    table.columns = [*emulator.inputs, *emulator.outputs]
    across, up = [*names, emulator.outputs[output]][:2]
    chosen = table.index.isin(course.errors)
    groups = [
        ("First runs", emulator.finished & ~chosen, {"color": GREY, "symbol": "circle-open"}),
        ("Chosen runs", chosen, {"color": BLUE}),
        ("Failed runs", ~emulator.finished, {"color": VERMILION, "symbol": "x"}),
    ]
    traces = [
        {
            "x": table[across][rows].tolist(),
            "y": table[up][rows].tolist(),
            "text": [f"Run {row + 1}" for row in table.index[rows]],
            "mode": "markers",
            "marker": {"size": 9, **marker},
            "name": name,
        }
        for name, rows, marker in groups
        if rows.any()
    ]
    layout = {
        side: axis(label(name, emulator.units.get(name)), exponentformat="power")
        for side, name in (("xaxis", across), ("yaxis", up))
    }
    return [Figure(traces, layout, "Each run, by the inputs that matter most.")]
