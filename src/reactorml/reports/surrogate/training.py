"""The report of `surrogate train`."""

import numpy as np
import pandas as pd
from scipy.special import bdtr

from reactorml.reports.page.content import Block, Finding, Section, Table, render_page
from reactorml.reports.page.search import search_blocks
from reactorml.reports.page.wording import count, listing
from reactorml.reports.surrogate import paper, search
from reactorml.reports.surrogate.accuracy import coverage_section, error_section, format_r2
from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.evaluation import Evaluation
from reactorml.surrogate.runs.table import Runs
from reactorml.surrogate.study import Study

POOR_R2 = 0.9
POOR_COVERAGE = 0.92
SIGNIFICANCE = 0.05


def training_report(study: Study, runs: Runs, origin: str) -> str:
    """The HTML page of a surrogate's held-out scores, and of how it was chosen."""
    evaluation, fit = study.evaluation, study.fit
    findings = [*_accuracy_findings(evaluation), *_coverage_findings(evaluation)]
    sections = [error_section(evaluation), coverage_section(evaluation)]
    if isinstance(fit, DefaultFit):
        findings += search.more_runs_findings(fit.learning_curve)
        sections += [
            search.learning_section(fit, runs.outputs),
            search.leaderboard_section(fit, runs.outputs),
            Section("Search for a network", search_blocks(fit.trials)),
        ]
    else:
        findings += paper.findings(fit, runs.outputs)
        sections += paper.sections(fit, runs.outputs)
    if failed := len(runs.failed_x):
        share = failed / (failed + len(runs.x))
        text = (
            f"{count(failed, 'run')} ({share:.1%}) failed. The scores say nothing of the region "
            "where runs fail, and predictions there have in_domain false."
        )
        findings.append(Finding(text, worrying=True))
    sections += [_failure_section(runs), _data_section(study, runs)]
    return render_page(f"Surrogate of {listing(runs.outputs, 3)}", origin, findings, sections)


def headline(evaluation: Evaluation) -> str:
    """The held-out accuracy in a sentence."""
    metrics = evaluation.metrics
    kind = "cross-validated" if evaluation.cross_validated else "held-out"
    where = f"On {count(len(evaluation.actual), f'{kind} run')}"
    r2 = format_r2(metrics["r2"])
    if len(evaluation.outputs) > 1:
        return f"{where}, the mean R2 of the {len(evaluation.outputs)} outputs is {r2}."
    return (
        f"{where}, the mean absolute error of {evaluation.outputs[0]} is {metrics['mae']:.3g}, "
        f"the largest is {metrics['max_error']:.3g}, and R2 is {r2}."
    )


def _accuracy_findings(evaluation: Evaluation) -> list[Finding]:
    findings, metrics = [Finding(headline(evaluation))], evaluation.metrics
    if metrics["crps"] >= metrics["baseline_crps"]:
        findings.append(Finding("The surrogate is no better than guessing the mean.", True))
    r2 = evaluation.by_output["r2"]
    if len(poor := r2[r2 < POOR_R2]):
        named = listing(f"{name} ({value:.2f})" for name, value in poor.items())
        findings.append(Finding(f"R2 is below {POOR_R2} for {named}.", True))
    return findings


def _coverage_findings(evaluation: Evaluation) -> list[Finding]:
    covered = evaluation.covered
    findings = [Finding(f"The 95% intervals hold {covered.mean():.1%} of the held-out values.")]
    unlikely = bdtr(covered.sum(axis=0), len(covered), 0.95) < SIGNIFICANCE / covered.shape[1]
    coverage = evaluation.by_output["coverage"]
    if len(short := coverage[unlikely & (coverage < POOR_COVERAGE)]):
        named = listing(f"{name} ({value:.0%})" for name, value in short.items())
        findings.append(Finding(f"The intervals are too narrow for {named}.", True))
    return findings


def _failure_section(runs: Runs) -> Section:
    if not len(runs.failed_x):
        return Section("Failed runs", [])
    finished, failed = runs.x, runs.failed_x
    spread = np.vstack([finished, failed]).std(axis=0)
    shift = (failed.mean(axis=0) - finished.mean(axis=0)) / spread
    frame = pd.DataFrame(
        {
            "Input": runs.inputs,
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
            f"{len(study.evaluation.actual):,} held-out runs took no part in any choice."
        )
    values = np.hstack([runs.x, runs.y])
    frame = pd.DataFrame(
        {
            "Column": [*runs.inputs, *runs.outputs],
            "Role": ["input"] * len(runs.inputs) + ["output"] * len(runs.outputs),
            "Lowest": values.min(axis=0),
            "Highest": values.max(axis=0),
        }
    )
    blocks: list[Block] = [f"The table has {count(len(runs.x), 'finished run')}. {scoring}"]
    return Section("Data", [*blocks, *runs.notes, Table(frame, "The range of the finished runs.")])
