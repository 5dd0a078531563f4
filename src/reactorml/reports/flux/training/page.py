"""The report of `flux train`."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from reactorml.flux.clustering.groups import AssemblyClusters
from reactorml.flux.evaluation import Evaluation
from reactorml.flux.families import DEFAULT_FAMILY
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.study import Study
from reactorml.reports.flux.clustering.study import ClusterStudy
from reactorml.reports.flux.drawing.labels import FAMILY_NAMES, describe_data
from reactorml.reports.flux.training.accuracy import (
    coverage_section,
    error_section,
    split_assemblies,
)
from reactorml.reports.flux.training.bands import band_section
from reactorml.reports.flux.training.families import family_findings, family_section
from reactorml.reports.flux.training.findings import training_findings
from reactorml.reports.flux.training.whole_core import core_blocks, core_findings
from reactorml.reports.page.content import Block, Choice, Finding, Section, Table, render_page
from reactorml.reports.page.search import search_blocks
from reactorml.reports.page.wording import count, listing
from reactorml.units import label


def study_report(study: Study, origin: str, method: str) -> str:
    """The page of a whole training: its scores, any rival family, its searches and screening."""
    training, findings, sections = study.training, [], []
    if study.runner_up:
        findings += family_findings(study, study.runner_up)
        sections.append(family_section(study, study.runner_up))
    elif study.family != DEFAULT_FAMILY:
        findings.append(Finding(f"The model consists of {FAMILY_NAMES[study.family]}."))
    sections.append(Section("Levels and symmetry", core_blocks(study)))
    searches = {name: search_blocks(trials) for name, trials in study.trials.items()}
    sections.append(Section("Search for networks", [Choice("Search", searches)] * bool(searches)))
    if len(aside := training.set_aside):
        names = listing(aside["assembly"] + " in " + aside["cycle"], limit=4)
        findings.append(Finding(f"Training set aside {count(len(aside), 'faulty scan')}: {names}."))
        caption = (
            "Training checks its own history as flux check would, and leaves these scans out so "
            "that they do not widen the bands. Held-out scans are scored whether faulty or not."
        )
        sections.append(
            Section("Scans set aside", [Table(aside.rename(columns=str.title), caption)])
        )
    parts = study.evaluation, training.shapes, training.clusters
    return training_report(
        *parts, origin, method, core_findings(study, method) + findings, sections
    )


def training_report(
    evaluation: Evaluation,
    shapes: Profiles,
    clusters: dict[str, AssemblyClusters],
    origin: str,
    method: str,
    later: Sequence[Finding] = (),
    more: Sequence[Section] = (),
) -> str:
    """The HTML page of a model's held-out scores, and of the `clusters` found in `shapes`.

    `later` findings follow those on the scores, and so do `more` sections.
    """
    age = {cycle: index for index, cycle in enumerate(shapes.cycles)}
    by_age = evaluation.scores.sort_values("cycle", key=lambda cycle: cycle.map(age), kind="stable")
    evaluation = replace(evaluation, scores=by_age)
    study = ClusterStudy(shapes, clusters)
    sections = [
        error_section(evaluation),
        band_section(evaluation),
        coverage_section(evaluation),
        *more,
        *study.sections(evaluation.clusters_used),
        _model_section(evaluation, shapes, method),
    ]
    findings = [*training_findings(evaluation), *later, *study.findings()]
    if study.split and not split_assemblies(evaluation):
        findings.append(Finding("The model uses none of the clusters that were found."))
    return render_page("Model of axial flux shapes", origin, findings, sections)


def _model_section(evaluation: Evaluation, shapes: Profiles, method: str) -> Section:
    inputs = listing([*evaluation.state_columns, "z"], limit=100)
    if evaluation.cross_validated:
        scoring = "Each cycle is scored by a model that was trained without it."
    else:
        held_out = listing(evaluation.test_cycles, limit=100)
        scoring = f"The scores come from a model that was trained without {held_out}."
        if method != "paper":
            scoring += (
                " Those later than its training were forecast in turn, each from all before it."
            )
    blocks: list[Block] = [
        describe_data(shapes),
        f"Method: {method}. It predicts an assembly's shape from {inputs}. {scoring}",
    ]
    if evaluation.length_scales:
        spans = {"z": shapes.z.max() - shapes.z.min(), **(shapes.state.max() - shapes.state.min())}
        frame = pd.DataFrame(evaluation.length_scales.items(), columns=["Input", "Length scale"])
        frame["Range in the data"] = frame["Input"].map(spans)
        frame["Input"] = [label(name, shapes.units.get(name)) for name in frame["Input"]]
        caption = (
            "A length scale is the change of an input, in its own unit, over which a position's "
            "own part of the shape "
            "changes markedly. An input whose length scale is far above its range has a weak or "
            "nearly linear effect."
        )
        blocks.append(Table(frame, caption))
    return Section("Data and model", blocks)
