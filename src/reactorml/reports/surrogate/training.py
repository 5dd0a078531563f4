"""The report of `surrogate train`."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from reactorml.reports.page.content import Block, Finding, Section, Table, render_page
from reactorml.reports.page.search import search_blocks
from reactorml.reports.page.wording import count, listing, quantity
from reactorml.reports.surrogate import paper, search
from reactorml.reports.surrogate.accuracy import coverage_section, error_section, format_r2
from reactorml.reports.surrogate.curves import curve_section
from reactorml.reports.surrogate.design import design_sentence
from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.evaluation import Evaluation
from reactorml.surrogate.runs.table import Runs
from reactorml.surrogate.study import Study
from reactorml.units import label

POOR_R2 = 0.9
POOR_COVERAGE = 0.92
SIGNIFICANCE = 0.05
MAX_LISTED = 10


def training_report(study: Study, runs: Runs, origin: str) -> str:
    """The HTML page of a surrogate's held-out scores, and of how it was chosen."""
    evaluation, fit = study.evaluation, study.fit
    findings = [
        *_accuracy_findings(evaluation, runs.units),
        *_coverage_findings(evaluation, runs.units),
        Finding(design_sentence(runs)),
        *_jump_findings(study, runs),
    ]
    sections = [
        curve_section(evaluation, runs),
        error_section(evaluation, runs.units),
        coverage_section(evaluation, runs.units),
    ]
    if isinstance(fit, DefaultFit):
        findings += search.more_runs_findings(fit.learning_curve, runs)
        sections += [
            search.learning_section(fit, runs.outputs, runs.units),
            search.leaderboard_section(fit, runs.outputs),
            Section("Search for a network", search_blocks(fit.trials)),
        ]
    else:
        findings += paper.findings(fit, runs.outputs)
        sections += paper.sections(fit, runs.outputs)
    if failed := runs.failed_count:
        share = failed / (failed + runs.count)
        text = (
            f"{count(failed, 'run')} ({share:.1%}) failed. The scores say nothing of the region "
            "where runs fail, and predictions there have in_domain false."
        )
        findings.append(Finding(text, worrying=True))
    sections += [_failure_section(runs), _data_section(study, runs)]
    return render_page(f"Surrogate of {listing(runs.outputs, 3)}", origin, findings, sections)


def headline(evaluation: Evaluation, units: dict[str, str]) -> str:
    """The held-out accuracy in a sentence or two."""
    metrics, name = evaluation.metrics, evaluation.outputs[0]
    kind = "cross-validated" if evaluation.cross_validated else "held-out"
    where = f"On {count(int(metrics['held_out_runs']), f'{kind} run')}"
    if evaluation.expected_rmse is not None:
        where = "Between the levels, by estimate"
    r2 = format_r2(metrics["r2"])
    if len(evaluation.outputs) > 1:
        return f"{where}, the mean R2 of the {len(evaluation.outputs)} outputs is {r2}."
    unit = f" {units[name]}" if name in units else ""
    sentence = (
        f"{where}, the mean absolute error of {name} is {metrics['mae']:.3g}{unit}, "
        f"the largest is {metrics['max_error']:.3g}{unit}, and R2 is {r2}."
    )
    if evaluation.expected_rmse is None:
        return sentence
    measured = np.abs(evaluation.errors).mean()
    return f"{sentence} At a level that was left out, the mean error is {measured:.3g}{unit}."


def _jump_findings(study: Study, runs: Runs) -> list[Finding]:
    places = [
        f"{response.name} where {runs.inputs[column]} is between {below:.4g} and {above:.4g}"
        for response in study.model.responses
        for jumps in [response.parts[0].jumps]
        for column, (below, above) in zip(jumps.columns, jumps.gaps, strict=True)
    ]
    text = (
        f"There is a jump in {listing(places)}. In that gap the intervals hold both sides, and a "
        "run there would narrow it. The errors above include the cases expected in the gap."
    )
    return [Finding(text)] if places else []


def _accuracy_findings(evaluation: Evaluation, units: dict[str, str]) -> list[Finding]:
    findings, metrics = [Finding(headline(evaluation, units))], evaluation.metrics
    if metrics["crps"] >= metrics["baseline_crps"]:
        findings.append(Finding("The surrogate is no better than guessing the mean.", True))
    r2 = evaluation.by_output["r2"]
    if len(poor := r2[r2 < POOR_R2]):
        named = listing(f"{name} ({value:.2f})" for name, value in poor.items())
        findings.append(Finding(f"R2 is below {POOR_R2} for {named}.", True))
    return findings


def coverage_sentence(evaluation: Evaluation, units: dict[str, str]) -> str:
    """How much the intervals hold, and how wide they are."""
    widths, name = (evaluation.upper - evaluation.lower).mean(axis=0), evaluation.outputs[0]
    if len(widths) == 1:
        width = f"{quantity(f'{widths[0]:.3g}', units.get(name))} wide on average"
    else:
        shares = widths / np.maximum(np.ptp(evaluation.actual, axis=0), widths)
        width = f"typically {100 * np.median(shares):.2g}% as wide as an output's range"
    held = f"{evaluation.covered.mean():.1%} of the held-out values"
    return f"The 95% intervals hold {held}, and are {width}."


def _coverage_findings(evaluation: Evaluation, units: dict[str, str]) -> list[Finding]:
    covered, findings = evaluation.covered, [Finding(coverage_sentence(evaluation, units))]
    coverage, n_runs = evaluation.by_output["coverage"], len(set(evaluation.ids))
    unlikely = bdtr(np.round(coverage * n_runs), n_runs, 0.95) < SIGNIFICANCE / covered.shape[1]
    if len(short := coverage[unlikely & (coverage < POOR_COVERAGE)]):
        named = listing(f"{name} ({value:.0%})" for name, value in short.items())
        findings.append(Finding(f"The intervals are too narrow for {named}.", True))
    return findings


def _failure_section(runs: Runs) -> Section:
    if not len(runs.failed_x):
        return Section("Failed runs", [])
    numeric = [j for j, name in enumerate(runs.inputs) if name not in runs.choices]
    finished, failed = runs.x[:, numeric], runs.failed_x[:, numeric]
    spread = np.vstack([finished, failed]).std(axis=0)
    shift = (failed.mean(axis=0) - finished.mean(axis=0)) / spread
    frame = pd.DataFrame(
        {
            "Input": [label(n, runs.units.get(n)) for n in runs.inputs if n not in runs.choices],
            "Mean, finished": finished.mean(axis=0),
            "Mean, failed": failed.mean(axis=0),
            "Lowest, failed": failed.min(axis=0),
            "Highest, failed": failed.max(axis=0),
            "Shift (standard deviations)": shift,
        }
    ).iloc[np.argsort(-np.abs(shift), kind="stable")]
    caption = "Where the failed runs lie. The inputs that set them apart the most come first."
    return Section("Failed runs", [Table(frame, caption)])


def _data_section(study: Study, runs: Runs) -> Section:
    if study.evaluation.cross_validated:
        scoring = (
            "Each run is scored by models that were fitted without it. The same folds chose and "
            "blended the models, so the scores are a little optimistic."
        )
    else:
        scoring = (
            f"The scores come from a model that was fitted to {study.n_fitted:,} of them. The "
            f"{len(set(study.evaluation.ids)):,} held-out runs took no part in any choice."
        )
    values, names = np.hstack([runs.x, runs.y]), [*runs.inputs, *runs.outputs]
    frame = pd.DataFrame(
        {
            "Column": [label(name, runs.units.get(name)) for name in names],
            "Role": ["input"] * len(runs.inputs) + ["output"] * len(runs.outputs),
            "Lowest": values.min(axis=0),
            "Highest": values.max(axis=0),
        }
    )[[name not in runs.choices for name in names]]
    blocks: list[Block] = [f"The table has {count(runs.count, 'finished run')}. {scoring}"]
    blocks += [f"{name} is a choice of {listing(own, 30)}." for name, own in runs.choices.items()]
    for response in study.model.responses[:MAX_LISTED]:
        limits = response.parts[0].limits
        ends = [
            f"{word} {end:g}"
            for word, end in (("below", limits.low), ("above", limits.high))
            if end is not None
        ]
        if ends:
            blocks.append(f"{response.name} is never predicted {' or '.join(ends)} (see bounds).")
    return Section("Data", [*blocks, *runs.notes, Table(frame, "The range of the finished runs.")])
