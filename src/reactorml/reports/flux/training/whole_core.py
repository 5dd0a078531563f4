"""What a training found across the core: its levels, its symmetry and its unmeasured positions."""

import numpy as np

from reactorml.flux.layout.symmetry import SymmetryTest
from reactorml.flux.study import Study
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.page.content import Block, Finding, Table
from reactorml.reports.page.wording import count, listing

NOTABLE_TILT = 1.02


def core_findings(study: Study, method: str) -> list[Finding]:
    """How well levels are predicted, or why they are not; and what the layout brought."""
    model, metrics, findings = study.training.model, study.evaluation.metrics, []
    if "level_error" in metrics:
        text = (
            "A wire's level is its mean relative to its cycle's. Predicted levels are off by "
            f"{metrics['level_error']:.2f}% (RMS). Their 95% intervals are "
            f"{metrics['level_width']:.1f}% wide, and hold {metrics['level_coverage']:.1%} of them."
        )
        findings.append(Finding(text))
    elif model.levels is None and method != "paper":
        text = (
            "The model has shapes only, and no levels or peaking of the core: each trace was "
            "normalised alone, or too few cycles have several wires."
        )
        findings.append(Finding(text))
    if study.training.symmetry:
        findings += _symmetry_findings(study.training.symmetry)
    if model.layout and len(unmeasured := model.positions[len(model.assemblies) :]):
        classes, first = model.layout.classes, len(model.assemblies)
        alone = np.compress(~np.isin(classes[first:], classes[:first]), unmeasured).tolist()
        text = f"The model also predicts {count(len(unmeasured), 'position')} never measured."
        if alone:
            text += f" Those with no measured partner have far wider bands: {listing(alone)}."
        findings.append(Finding(text))
    return findings


def core_blocks(study: Study) -> list[Block]:
    """The levels' error over the core, and each cycle's quadrants."""
    scores, symmetry = study.evaluation.scores, study.training.symmetry
    blocks: list[Block] = []
    if "level_error" in scores:
        errors = np.sqrt((scores["level_error"] ** 2).groupby(scores["assembly"]).mean()).dropna()
        blocks += core_map(errors, "Error (%)", 1, "RMS error of each position's held-out levels.")
    if symmetry and len(tilts := symmetry.tilts.dropna()):
        caption = (
            "Each quadrant's level over the mean of the four, from the differences between "
            "partners. The headings give the signs of x and y."
        )
        blocks.append(Table(tilts.map("{:.3f}".format).reset_index(names="Cycle"), caption))
    return blocks


def _symmetry_findings(test: SymmetryTest) -> list[Finding]:
    if not test.partnered:
        text = f"No two measured positions are partners, so {test.declared} symmetry is untested."
        return [Finding(f"{text} Check that (0, 0) is the layout's centre.", worrying=True)]
    gaps = f"{test.shape_gap:.1f}% in shape (any two positions: {test.any_shape_gap:.1f}%)"
    if np.isfinite(test.level_gap):
        gaps = f"{test.level_gap:.1f}% in level and {gaps}"
    kind = test.declared + (f" ({test.moves})" if test.moves != test.declared else "")
    if test.holds:
        findings = [Finding(f"The scans bear out {kind} symmetry: partners differ by {gaps}.")]
    else:
        text = (
            f"The scans contradict {kind} symmetry, so it is not used: partners differ by {gaps}."
        )
        findings = [Finding(text, worrying=True)]
    if len(tilts := test.tilts.dropna()):
        highest = tilts.max(axis=1)
        text = (
            f"In cycle {tilts.index[-1]} the highest quadrant, {tilts.iloc[-1].idxmax()}, is "
            f"{highest.iloc[-1]:.3f} times the mean of the four."
        )
        if len(tilted := highest[highest > NOTABLE_TILT]):
            names = listing(f"{cycle} ({ratio:.3f})" for cycle, ratio in tilted.items())
            text += f" The tilt is over {NOTABLE_TILT} in {names}."
        findings.append(Finding(text, worrying=highest.iloc[-1] > NOTABLE_TILT))
    return findings
