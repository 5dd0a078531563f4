"""The gate: a first champion must be of use, and a later one no worse than the one it follows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from reactorml.names import listed, match_name
from reactorml.stored import Losses, ModelCard
from reactorml.tracking.gate.comparison import (
    RULES,
    Comparison,
    error_scale,
    in_words,
    is_failing,
    measure,
    pooled,
)

if TYPE_CHECKING:
    from reactorml.tracking.gate.trial import Trial

# Settings that say what a rule set's events are. Scores compare only where these agree.
STATE_SETTINGS = ("states", "alarms")
MIN_COVERAGE = 0.85
MIN_SKILL = {"surrogate": 0.05}
"""The share of the trivial model's CRPS that a model must remove.

Any gain will do for flux, where counting noise may leave even a perfect model little to remove.
"""
LEVEL_WITH_LAST_TRACE = 1.1
"""Flux must beat the mean shape, but may tie with the last trace up to this ratio of CRPS.

The wires of a map err together, so the few maps that are held out cannot resolve a smaller gap.
"""
MAX_WIDTH = 10
"""In units of the trivial model's CRPS. That model's own honest 95% interval is 7 of them wide."""
LEARNT = 0.8
"""A challenger has learnt from cases on which it has at most this share of the champion's error."""
LEARNT_WITHOUT_RELOAD = 0.5
"""For flux, where nothing explains the change: a model can partly learn a few faulty maps too."""
MEND = "Correct or remove the faulty data and train again, or promote it by hand if they are right."


@dataclass(frozen=True)
class Verdict:
    """A decision, with its reason as a clause about the challenger, and sentences of advice."""

    promote: bool
    reason: str
    advice: str = ""


def judge(challenger: ModelCard, champion: ModelCard | None, trial: Trial | None = None) -> Verdict:
    """Decide whether `challenger` replaces `champion`, which is None if there is none yet.

    `trial` runs the champion on the challenger's data. Without it, the cards must suffice.
    """
    if champion is None:
        if fault := safety_fault(challenger):
            return Verdict(False, fault, "Add data, or check the columns that it learns from.")
        if challenger.kind == RULES:
            return Verdict(True, "it is the first with a significant rule")
        if challenger.metrics["crps"] >= challenger.metrics["baseline_crps"]:
            return Verdict(True, "it beats the mean shape, and ties with copying the last trace")
        return Verdict(True, "it is the first to beat the trivial baseline with honest intervals")
    if difference := interface_difference(challenger, champion):
        return Verdict(False, difference, "Give it a name of its own, or promote it by hand.")
    return _Contest(challenger, trial.card if trial else champion, trial).verdict()


def safety_fault(card: ModelCard) -> str | None:
    """Return why a model is unfit to be a first champion, or None."""
    if fault := _useless(card):
        return fault
    if card.kind == RULES:
        return None
    crps, baseline, coverage = (card.metrics[k] for k in ("crps", "baseline_crps", "coverage"))
    bar = min(card.metrics.get("mean_shape_crps", baseline), LEVEL_WITH_LAST_TRACE * baseline)
    if crps >= (1 - MIN_SKILL.get(card.kind, 0)) * bar:
        return f"its CRPS of {crps:.4g} does not beat the trivial baseline's {baseline:.4g}"
    if coverage < MIN_COVERAGE and not _misses_by_chance(card):
        return f"its 95% intervals cover {coverage:.1%} of held-out data, under {MIN_COVERAGE:.0%}"
    if (width := card.metrics.get("width", 0)) > MAX_WIDTH * baseline:
        return f"its 95% intervals are {width:.3g} wide, far wider than a trivial model needs"
    return None


def interface_difference(challenger: ModelCard, champion: ModelCard) -> str | None:
    """Return why callers of `champion` could not use `challenger` in its place, or None."""
    # A model finds its inputs in any letter case, but callers read its outputs by their spelling.
    respelt = {name: match_name(name, champion.inputs) or name for name in challenger.inputs}
    units = {respelt.get(name, name): unit for name, unit in challenger.units.items()}
    compared: list[tuple[str, list[str], list[str]]] = [
        ("study", [challenger.kind], [champion.kind]),
        ("inputs", list(respelt.values()), champion.inputs),
        ("outputs", challenger.outputs, champion.outputs),
        ("origin of data", [challenger.origin], [champion.origin]),
    ]
    if challenger.kind == champion.kind == RULES:
        if any(challenger.settings.get(k) != champion.settings.get(k) for k in STATE_SETTINGS):
            return (
                "its state definitions differ from the champion's, so their scores do not compare"
            )
        # A rule set takes a whole log, and a longer one may show another control or event.
        compared = [compared[0], compared[3]]
    if challenger.kind == "flux" and set(challenger.outputs) >= set(champion.outputs):
        del compared[2]  # the shapes are what is compared, and no caller minds gaining levels
    for name in sorted(units.keys() & champion.units.keys()):
        compared.append((f"unit of {name}", [units[name]], [champion.units[name]]))
    for what, new, old in compared:
        if sorted(new) != sorted(old):
            return f"it changes the champion's {what} from {', '.join(old)} to {', '.join(new)}"
    return None


def _misses_by_chance(card: ModelCard) -> bool:
    """Whether honest 95% intervals would miss as many held-out runs in one training of twenty.

    A small table holds out so few runs that a single miss takes it under `MIN_COVERAGE`.
    """
    from scipy.special import bdtrc  # here, to keep look-ups in the registry quick

    if card.kind != "surrogate" or not (runs := len(card.held_out)):
        return False
    misses = np.ceil(round(runs * (1 - card.metrics["coverage"]), 6))
    return bool(bdtrc(misses - 1, runs, 0.05) >= 0.05)


def _useless(card: ModelCard) -> str | None:
    """Return why a model is unfit whatever the champion is, or None."""
    if card.kind == RULES:
        return None if card.metrics.get("significant_rules") else "it has no significant rule"
    if not {"crps", "baseline_crps", "coverage"} <= card.metrics.keys():
        return "it lacks a held-out CRPS, baseline CRPS or coverage"
    if (r2 := card.metrics.get("r2", 1)) <= 0:
        return f"its held-out R2 is {r2:.2f}, no better than the mean of the runs"
    return None


class _Contest:
    """A challenger and a champion with the same interface, on the champion's cases and new ones."""

    def __init__(self, challenger: ModelCard, champion: ModelCard, trial: Trial | None) -> None:
        self.challenger, self.champion, self.trial = challenger, champion, trial
        self.old = set(challenger.data_units) & set(champion.data_units)
        self.new = set(challenger.data_units) - self.old
        # A model of today's core need not remember one that has been reloaded since.
        self.standing = self.old - trial.superseded() if trial and self.new else self.old
        self.held_out_old = Comparison.of(challenger.held_out, champion.held_out, self.standing)

    def verdict(self) -> Verdict:
        if 2 * len(self.old) < len(self.champion.data_units):
            return self._unrelated()
        held_out_new = self._compared(self.challenger.held_out, self.new)
        fault = self._worse_on_old() or self._worse_on_new(held_out_new)
        if fault := fault or _useless(self.challenger):
            return Verdict(False, fault, self._advice())
        if self.new and len(self.old | self.new) >= len(self.champion.data_units):
            where = f"the champion's cases{' or on the new ones' if self.trial else ''}"
            return Verdict(True, f"it has learnt from more data, and is no worse on {where}")
        return self._by_gain()

    def _advice(self) -> str:
        """What to do about a challenger that is worse."""
        odd = self.trial.disagreement() if self.trial and self.new else ""
        added = [name for name in self.challenger.outputs if name not in self.champion.outputs]
        if added and self.champion.kind == RULES:
            step = (
                f"It also has events to miss that the champion lacks: {listed(added, 2)}. Name the "
                "signals to watch in `states`, under a new --name, or promote it by hand."
            )
        else:
            step = MEND if self.new else "Keep the champion's settings, or promote it by hand."
        return f"{odd} {step}".strip()

    def _compared(self, own: Losses, among: set[str]) -> Comparison:
        """The challenger's losses `own` beside those of the champion as it is served."""
        served = self.trial.losses(own.keys() & among) if self.trial else self.champion.fitted
        return Comparison.of(own, served, among)

    def _worse_on_old(self) -> str | None:
        if self.held_out_old.is_worse(self.champion):
            return f"{self._against(self.held_out_old, 'shared held-out')}, which is worse"
        # Both have learnt from these cases, and how closely a model repeats what it learnt is a
        # matter of its family. So the bar is the champion's held-out error, where that is higher.
        served = self._compared(self.challenger.fitted, self.standing)
        new, old = served.errors
        bar = np.fmax(old, pooled(self.champion.held_out.values()))
        if new - bar > error_scale(self.champion, bar) / 3:
            return f"{self._against(served, 'earlier')}, which is worse"
        if self.champion.kind == RULES:
            # Each rule set has its own cut-offs, and one that sees no event misses none.
            own, former = (np.diff(one).sum() for one in (served.challenger, served.champion))
            if own < former / 2:
                return "on the champion's cases it foretells under half as many events"
        return None

    def _worse_on_new(self, held_out: Comparison) -> str | None:
        for comparison in (held_out, self._compared(self.challenger.fitted, self.new)):
            if comparison.is_worse(self.champion):
                return f"{self._against(comparison, 'new')}, which is worse"
        blind = [loss for case, loss in self.challenger.held_out.items() if case in self.new]
        new, old = held_out.errors
        unexplained = self.champion.kind == "flux" and self.standing == self.old
        learnt = new < (LEARNT_WITHOUT_RELOAD if unexplained else LEARNT) * old
        if is_failing(self.champion, blind) and not learnt:
            error, usual = (
                in_words(self.champion, pooled(losses))
                for losses in (blind, self.champion.held_out.values())
            )
            return (
                f"it has yet to show that it can predict the new data: its {measure(self.champion)}"
                f" on those held out is {error}, where the champion's is usually {usual}"
            )
        return None

    def _by_gain(self) -> Verdict:
        """With no more data than the champion, a challenger must be better beyond chance."""
        comparison = self.held_out_old
        advice = "Promote it by hand if you prefer it."
        if not len(comparison):
            return Verdict(False, "it shares no held-out case with the champion", advice)
        scores, (new, old) = self._against(comparison, "shared held-out"), comparison.errors
        if not comparison.is_better():
            doubt = "a gain that chance could give" if new < 0.999 * old else "which is no better"
            return Verdict(False, f"{scores}, {doubt}", advice)
        if fault := safety_fault(self.challenger):
            return Verdict(False, fault, advice)
        return Verdict(True, f"{scores}, a gain beyond chance")

    def _unrelated(self) -> Verdict:
        if self.champion.units_are_names and not self.trial:
            reason = "the champion is from a release that kept too little to compare them by"
            return Verdict(False, reason, "Train it in this registry, or promote it by hand.")
        return Verdict(
            False,
            f"its data hold only {len(self.old)} of the champion's {len(self.champion.data_units)} "
            "cases, so it cannot be shown to be no worse on them",
            "Cases are known by their values, not their names. Train on the old data, unchanged, "
            "with the new or, for another reactor or code, choose another --name.",
        )

    def _against(self, comparison: Comparison, which: str) -> str:
        new, old = (in_words(self.champion, error) for error in comparison.errors)
        return (
            f"its {measure(self.champion)} is {new} against the champion's {old} on "
            f"{len(comparison)} {which} case{'s' * (len(comparison) > 1)}"
        )
