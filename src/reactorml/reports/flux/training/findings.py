"""What a training's held-out scores mean, in plain words."""

from reactorml.flux.evaluation import Evaluation
from reactorml.reports.flux.training.accuracy import coverage_by, split_assemblies
from reactorml.reports.page.content import Finding
from reactorml.reports.page.wording import count, listing

# For a 95% band: what counts as right overall, and as too low in one cycle or assembly.
COVERAGE_RANGE = (0.92, 0.98)
LOW_LOCAL_COVERAGE = 0.85
FEW_CYCLES = 3


def training_findings(evaluation: Evaluation) -> list[Finding]:
    """Accuracy, coverage, what clusters bring, and the weak spots."""
    return [
        *_accuracy(evaluation),
        *_coverage(evaluation),
        *_clusters(evaluation),
        *_weak_spots(evaluation),
    ]


def _accuracy(evaluation: Evaluation) -> list[Finding]:
    metrics, scores = evaluation.metrics, evaluation.scores
    error, mean_shape, last = (metrics[f"nrmse_{name}"] for name in ("blind", "baseline", "last"))
    baseline = min(mean_shape, last)
    kind = "cross-validated cycle" if evaluation.cross_validated else "held-out cycle"
    text = (
        f"The predicted shapes are off by {error:.2f}% on average (NRMSE), over "
        f"{count(len(scores), 'profile')} from {count(scores['cycle'].nunique(), kind)}. "
    )
    if error < baseline:
        text += (
            f"Each position's mean shape is off by {mean_shape:.2f}%, and its last trace by "
            f"{last:.2f}%."
        )
    else:
        text += (
            f"That is no better than each position's mean shape ({mean_shape:.2f}%) or its last "
            f"trace ({last:.2f}%). Check that the state columns hold what really changes the shape."
        )
    if scores["noise_floor"].notna().any():
        text += f" Measurement noise alone accounts for {scores['noise_floor'].mean():.2f}%."
    findings = [Finding(text, worrying=not error < baseline)]
    if error < baseline and not metrics["crps"] < metrics["baseline_crps"]:
        text = (
            f"Judged with its bands, the model is no better than the baseline (CRPS "
            f"{metrics['crps']:.3g} against {metrics['baseline_crps']:.3g}; lower is better)."
        )
        findings.append(Finding(text, worrying=True))
    return findings


def _coverage(evaluation: Evaluation) -> list[Finding]:
    coverage = evaluation.metrics["coverage"]
    low, high = COVERAGE_RANGE
    text = (
        f"At a mean width of {evaluation.metrics['width']:.2f}, on shapes whose mean is 1, the 95% "
        f"bands hold {coverage:.1%} of the held-out points"
    )
    if coverage > high:
        return [Finding(f"{text}: they are too wide, and may hide a faulty scan.", True)]
    if not coverage >= low:
        return [Finding(f"{text}: they are too narrow, and understate the uncertainty.", True)]
    findings = [Finding(f"{text}, close to what they promise.")]
    for key, kind in (("cycle", "cycles"), ("assembly", "assemblies")):
        shares = coverage_by(evaluation.scores, key).sort_values(kind="stable")
        if len(poor := shares[shares < LOW_LOCAL_COVERAGE]):
            names = listing(f"{name} ({share:.1%})" for name, share in poor.items())
            text = (
                f"The 95% bands hold under {LOW_LOCAL_COVERAGE:.0%} of the points in {len(poor)} "
                f"of {len(shares)} {kind}: {names}."
            )
            findings.append(Finding(text, worrying=True))
    return findings


def _clusters(evaluation: Evaluation) -> list[Finding]:
    split = split_assemblies(evaluation)
    if not split:
        return []
    text = f"The model splits {listing(split)} into clusters."
    own = evaluation.scores[evaluation.scores["assembly"].isin(split)]
    if len(own):
        text += (
            f" There the error is {own['nrmse_unclustered'].mean():.2f}% without clusters, "
            f"{own['nrmse_blind'].mean():.2f}% with them before the profile is measured (blind), "
            f"and {own['nrmse_assigned'].mean():.2f}% once it picks its cluster (assigned)."
        )
    return [Finding(text)]


def _weak_spots(evaluation: Evaluation) -> list[Finding]:
    scores = evaluation.scores
    worst = scores.iloc[scores["nrmse_blind"].argmax()]
    findings = [
        Finding(
            f"The largest error is {worst['nrmse_blind']:.1f}%, for {worst['assembly']} in cycle "
            f"{worst['cycle']}."
        )
    ]
    if len(outside := scores[~scores["in_domain"]]):
        text = (
            f"The model had to extrapolate for {count(len(outside), 'profile')}, in "
            f"{listing(outside['cycle'].unique())}, whose state lies outside the training "
            f"cycles'. Their mean error is {outside['nrmse_blind'].mean():.2f}%."
        )
        findings.append(Finding(text))
    if (n_cycles := scores["cycle"].nunique()) < FEW_CYCLES:
        text = (
            f"The scores rest on only {count(n_cycles, 'cycle')}, and may differ much on others. "
            "With --test 0 every cycle is scored by cross-validation."
        )
        findings.append(Finding(text, worrying=True))
    return findings
