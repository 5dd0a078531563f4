"""The report of `flux train`."""

from dataclasses import replace

import pandas as pd

from reactorml.flux.clustering import AssemblyClusters
from reactorml.flux.evaluation import Evaluation
from reactorml.flux.profiles import Profiles
from reactorml.reports.flux.accuracy import coverage_section, error_section, split_assemblies
from reactorml.reports.flux.bands import band_section
from reactorml.reports.flux.cluster_study import ClusterStudy
from reactorml.reports.flux.labels import describe_data
from reactorml.reports.flux.training_findings import training_findings
from reactorml.reports.page import Block, Finding, Section, Table, render_page
from reactorml.reports.wording import listing


def training_report(
    evaluation: Evaluation,
    shapes: Profiles,
    clusters: dict[str, AssemblyClusters],
    origin: str,
    method: str,
) -> str:
    """The HTML page of a model's held-out scores, and of the `clusters` found in `shapes`."""
    age = {cycle: index for index, cycle in enumerate(shapes.cycles)}
    by_age = evaluation.scores.sort_values("cycle", key=lambda cycle: cycle.map(age), kind="stable")
    evaluation = replace(evaluation, scores=by_age)
    study = ClusterStudy(shapes, clusters)
    sections = [
        error_section(evaluation),
        band_section(evaluation),
        coverage_section(evaluation),
        *study.sections(evaluation.clusters_used),
        _model_section(evaluation, shapes, method),
    ]
    findings = [*training_findings(evaluation), *study.findings()]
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
    blocks: list[Block] = [
        describe_data(shapes),
        f"Method: {method}. It predicts an assembly's shape from {inputs}. {scoring}",
    ]
    if evaluation.length_scales:
        spans = {"z": shapes.z.max() - shapes.z.min(), **(shapes.state.max() - shapes.state.min())}
        frame = pd.DataFrame(evaluation.length_scales.items(), columns=["Input", "Length scale"])
        frame["Range in the data"] = frame["Input"].map(spans)
        caption = (
            "A length scale is the change of an input, in its own unit, over which the shape "
            "changes markedly. An input whose length scale is far above its range has a weak or "
            "nearly linear effect."
        )
        blocks.append(Table(frame, caption))
    return Section("Data and model", blocks)
