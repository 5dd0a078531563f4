"""The end of a campaign: the model of its runs, and the answer to its question."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from reactorml.api.campaign.question import Question
from reactorml.api.campaign.settings import CampaignSettings
from reactorml.api.results import METRICS, Result
from reactorml.api.uq import AssimilationResult, PropagationResult, assimilate, propagate
from reactorml.api.uq.settings import AssimilateSettings, PropagateSettings
from reactorml.errors import InputError
from reactorml.reports.page.content import Finding, Subject
from reactorml.reports.uq.campaign import campaign_report, findings
from reactorml.settings import validated
from reactorml.stored import Origin
from reactorml.surrogate.estimator import SurrogateRegressor
from reactorml.surrogate.study import StudySettings
from reactorml.units import label
from reactorml.uq.campaign.course import Course
from reactorml.uq.propagation.exceedance import few_of

RUNS, ANALYSIS_REPORT = "runs.csv", "analysis.html"
EXCEEDING = 10_000
"""So many samples beyond a limit give its probability to 1%."""


class Final(NamedTuple):
    """The settings of the last two steps."""

    training: StudySettings
    analysis: PropagateSettings | AssimilateSettings | None


def final_settings(question: Question, settings: CampaignSettings) -> Final:
    """Checked before the first run, so that a misspelt one does not show after the last."""
    analysis: PropagateSettings | AssimilateSettings | None = None
    given = {"seed": settings.seed} | settings.analysis
    if question.measurements is not None:
        analysis = validated(AssimilateSettings, {"jobs": settings.jobs} | given)
    elif question.limits:
        analysis = validated(PropagateSettings, given | {"limits": question.limits})
    elif settings.analysis:
        raise InputError("The setting analysis needs limits or measurements. Leave it out.")
    # Runs that were chosen for one question suit the kind of model that chose them.
    family = {"candidates": ["gp"]} if analysis else {}
    # Fill values are failures already, and each row is a run of its own.
    table = {"test": 0, "fill_values": [], "group": "none", "axis": "none"}
    return Final(validated(StudySettings, table | family | settings.training), analysis)


class CampaignResult(Result):
    """What `campaign` ran and found.

    Attributes
    ----------
    runs : a row a run, in the order made. A failed run has empty outputs, and a row in `failures`.
    history : the answer after each batch; `summary` has its last rows, or the analysis's table.
    settled : whether the campaign ended because more runs would change little.
    model : a `SurrogateRegressor` that was fitted to the runs.
    analysis : the result of `propagate` for limits, or of `assimilate` for measurements.
    problem : why `model` or `analysis` is missing, if one is. The runs are kept all the same.
    """

    def __init__(
        self,
        course: Course,
        question: Question,
        runs: pd.DataFrame,
        failures: pd.DataFrame,
        final: Final,
        settings: CampaignSettings,
    ) -> None:
        self._course, self.runs, self.failures = course, runs, failures
        self.history, self.settled = course.history, course.ending == "settled"
        self.origin: Origin = "simulated"
        self.model: SurrogateRegressor | None = None
        self.analysis: PropagationResult | AssimilationResult | None = None
        problems = []
        for step, name in ((self._analyse, "answer"), (self._train, "model")):
            try:
                step(question, final, settings)
            except InputError as error:
                problems.append(f"The runs give no {name}. {error}")
        self.problem = " ".join(problems) or None
        found: list[Finding] = self.analysis.findings if self.analysis else []
        if question.limits:  # the rest is about the whole distribution, where few runs lie
            found = [one for one in found if one.worrying or "probability" in one.text]
        self.findings = [*(Finding(text, True) for text in problems), *found, *findings(course)]
        self.summary = self.history[self.history["runs"] == len(runs)]
        if self.analysis:
            self.summary = getattr(self.analysis, "exceedance", self.analysis.summary)

    @property
    def metrics(self) -> dict[str, float | None]:
        """The campaign's own figures, and those of its analysis."""
        return {**(self.analysis.metrics if self.analysis else {}), **self._figures}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        units = self.runs.attrs["units"]
        # As in `evaluate`, headings stay plain unless the inputs state units.
        stated = any(name in units for name in self._course.aim.emulator.inputs)
        headed = self.runs.rename(columns=lambda name: label(name, units.get(name)))
        own = {RUNS: headed if stated else self.runs, "runs.failures.csv": self.failures}
        return (self.analysis.tables if self.analysis else {}) | own | {"history.csv": self.history}

    def write(self, folder: str | os.PathLike[str], subject: Subject | None = None) -> None:
        """Write the files of the command, but for the model, which `save_model` writes."""
        super().write(folder, subject)
        if self.analysis:
            self.analysis.write_report(Path(folder, ANALYSIS_REPORT), subject)

    @property
    def _figures(self) -> dict[str, float | None]:
        surveys = list(self._course.surveys.values())
        return {
            "campaign_runs": len(self.runs),
            "campaign_failures": len(self.failures),
            "unsettled": surveys[-1].unsettled if surveys else None,
        }

    def _documents(self) -> dict[str, Any]:
        documents = self.analysis._documents() if self.analysis else {}
        own = {"aim": self._course.aim.name, "settled": self.settled}
        return documents | {METRICS: documents.get(METRICS, {}) | self._figures | own}

    def _page(self) -> str:
        return campaign_report(
            self._course, self.findings, self.origin, ANALYSIS_REPORT if self.analysis else None
        )

    def _analyse(self, question: Question, final: Final, _: CampaignSettings) -> None:
        """On the campaign's own Gaussian process, whose doubt knows where the runs lie."""
        emulator = self._course.aim.emulator
        if final.analysis and not emulator.krigings:
            raise InputError("Too few of them finished, or no output varies. Check the priors.")
        if isinstance(final.analysis, PropagateSettings):
            settings = final.analysis
            chance = self._course.survey().answer.get("probability", [0])[0]
            # The sampling error must not undo what the runs have gained. An event that few samples
            # reach is followed up by importance sampling, and needs no more.
            counted = 0.8 * few_of(settings.samples) < chance * settings.samples < EXCEEDING
            if counted and "samples" not in settings.model_fields_set:
                settings = settings.model_copy(update={"samples": int(EXCEEDING / chance)})
            self.analysis = propagate(emulator, question.priors, settings=settings)
        elif final.analysis and question.measurements is not None:
            self.analysis = assimilate(
                emulator,
                question.priors,
                question.measurements,
                covariance=question.covariance,
                settings=final.analysis,
            )

    def _train(self, question: Question, final: Final, settings: CampaignSettings) -> None:
        emulator = self._course.aim.emulator
        model = SurrogateRegressor(final.training, random_state=settings.seed, n_jobs=settings.jobs)
        # Runs along a limit tie the inputs together, so that one of them could pass for an output.
        model.set_params(inputs=[name for name in self.runs if name not in emulator.outputs])
        self.model = model.fit(self.runs, emulator.outputs)
        if runs := self.model.model_.runs:
            runs.for_limits = bool(question.limits) and emulator.fitted
