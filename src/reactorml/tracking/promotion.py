"""Whether a model may become the champion, judged from model cards alone."""

from dataclasses import dataclass

import numpy as np

from reactorml.stored import ModelCard

CHAMPION, CHALLENGER = "champion", "challenger"
# A promotion takes several writes. This tag comes first and tells the next writer how to end them.
PROMOTING_TAG = "reactorml.promoting"
INTERVAL_SCORES = ("crps", "baseline_crps", "coverage")
JUDGED_SCORES = (*INTERVAL_SCORES, "significant_rules", "f1")
RULES = "rules"
# Settings that say what a rule set's events are. Scores compare only where these agree.
STATE_SETTINGS = ("states", "alarms")
MIN_COVERAGE = 0.85
CONFIDENCE = 0.95  # one-sided
RESAMPLES = 1000
ROUNDING = 1e-9  # a relative gain below this is arithmetic, not a better model


@dataclass(frozen=True)
class Verdict:
    """A decision, with its reason as a clause about the challenger."""

    promote: bool
    reason: str


def judge(challenger: ModelCard, champion: ModelCard | None) -> Verdict:
    """Decide whether `challenger` replaces `champion`, which is None if there is none yet."""
    if fault := safety_fault(challenger):
        return Verdict(False, fault)
    if champion is None and challenger.kind == RULES:
        return Verdict(True, "it is the first with a significant rule")
    if champion is None:
        return Verdict(True, "it is the first to beat the trivial baseline with honest intervals")
    if difference := interface_difference(challenger, champion):
        return Verdict(False, difference)
    if challenger.settings == champion.settings and (
        set(challenger.data_units) > set(champion.data_units)
    ):
        return Verdict(True, "it has the champion's settings and more data")
    return (_compare_rules if challenger.kind == RULES else _compare_scores)(challenger, champion)


def safety_fault(card: ModelCard) -> str | None:
    """Return why a model is unfit for use whatever the champion is, or None."""
    if card.kind == RULES:
        return None if card.metrics.get("significant_rules") else "it has no significant rule"
    crps, baseline, coverage = (card.metrics.get(key, np.nan) for key in INTERVAL_SCORES)
    if not np.isfinite([crps, baseline, coverage]).all():
        return "it lacks a held-out CRPS, baseline CRPS or coverage"
    if crps >= baseline:
        return f"its CRPS of {crps:.4g} does not beat the trivial baseline's {baseline:.4g}"
    if coverage < MIN_COVERAGE:
        return f"its 95% intervals cover {coverage:.1%} of held-out data, under {MIN_COVERAGE:.0%}"
    return None


def interface_difference(challenger: ModelCard, champion: ModelCard) -> str | None:
    """Return why callers of `champion` could not use `challenger` in its place, or None."""
    compared: list[tuple[str, list[str], list[str]]] = [
        ("study", [challenger.kind], [champion.kind]),
        ("inputs", challenger.inputs, champion.inputs),
        ("outputs", challenger.outputs, champion.outputs),
        ("origin of data", [challenger.origin], [champion.origin]),
    ]
    if challenger.kind == champion.kind == RULES:
        if any(challenger.settings.get(k) != champion.settings.get(k) for k in STATE_SETTINGS):
            return (
                "its state definitions differ from the champion's, so their scores do not compare"
            )
        del compared[1]  # a rule set takes a whole log, and a new rule may name another control
    for what, new, old in compared:
        if set(new) != set(old):
            return f"it changes the champion's {what} from {', '.join(old)} to {', '.join(new)}"
    return None


def gain_and_margin(gains: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the mean of paired differences, and how large chance alone could make it.

    Whole groups are resampled. The margin is the bootstrap's standard error times Student's
    quantile: percentiles of a bootstrap are far too narrow for a handful of held-out cycles.

    Parameters
    ----------
    gains : shape (n_cases,)
    groups : shape (n_cases,), numbered from 0 without gaps; at least two.
    """
    from scipy.special import stdtrit  # here, to keep look-ups in the registry quick

    sums, sizes = np.bincount(groups, gains), np.bincount(groups)
    count = len(sizes)
    generator = np.random.default_rng(0)
    draws = (generator.integers(count, size=count) for _ in range(RESAMPLES))
    means = [sums[draw].sum() / sizes[draw].sum() for draw in draws]
    error = np.std(means) * np.sqrt(count / (count - 1))
    return float(gains.mean()), float(stdtrit(count - 1, CONFIDENCE) * error)


def _compare_rules(challenger: ModelCard, champion: ModelCard) -> Verdict:
    from reactorml.rules.mining.scoring import event_scores

    batches = challenger.case_counts.keys() & champion.case_counts.keys()
    if not batches:
        return Verdict(False, "it shares no held-out batch with the champion to compare them on")
    new, old = (
        np.nan_to_num(event_scores(*np.sum([card.case_counts[b] for b in batches], axis=0))["f1"])
        for card in (challenger, champion)
    )
    scores = (
        f"its event-level F1 is {new:.3f} against the champion's {old:.3f} on "
        f"{len(batches)} shared held-out batch{'es' * (len(batches) > 1)}"
    )
    return Verdict(True, scores) if new > old else Verdict(False, f"{scores}, which is no better")


def _compare_scores(challenger: ModelCard, champion: ModelCard) -> Verdict:
    cases = sorted(challenger.case_scores.keys() & champion.case_scores.keys())
    if not cases:
        return Verdict(False, "it shares no held-out case with the champion to compare them on")
    group_of = champion.case_groups | challenger.case_groups
    labels, groups = np.unique([group_of.get(case, case) for case in cases], return_inverse=True)
    if len(labels) < 2:
        return Verdict(
            False,
            f"it shares only {labels[0]} with the champion's held-out data, "
            "too little to tell a gain from chance",
        )
    new, old = (
        np.array([card.case_scores[case] for case in cases]) for card in (challenger, champion)
    )
    gain, margin = gain_and_margin(old - new, groups)
    scores = (
        f"its CRPS is {new.mean():.4g} against the champion's {old.mean():.4g} "
        f"on {len(cases)} shared held-out cases"
    )
    if not gain > ROUNDING * old.mean():
        return Verdict(False, f"{scores}, which is no better")
    if gain <= margin:
        return Verdict(False, f"{scores}, a gain that chance could give (up to {margin:.2g})")
    return Verdict(True, f"{scores}, a gain beyond chance (up to {margin:.2g})")
