"""A campaign's code, a command or a Python function, which turns a table of cases into runs."""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from reactorml.api.campaign.settings import CampaignSettings
from reactorml.errors import InputError
from reactorml.names import listed, match_heading, split_heading
from reactorml.parallel import run_all
from reactorml.runner.cases import create_store, run_cases
from reactorml.runner.collection import first_failure, tabulate, waiting_cases
from reactorml.runner.design import make_design, used_columns
from reactorml.runner.supervisor import save


class CommandCode:
    """Runs cases as `surrogate evaluate` does, and notes each batch in the folder of cases."""

    def __init__(self, settings: CampaignSettings) -> None:
        self._settings = settings
        self._journal: Path | None = None
        self._tried = 0

    def takes(self, names: Sequence[str]) -> list[str]:
        """Those of `names` that have a placeholder."""
        return used_columns(self._settings, names)

    def resume(self, nominal: pd.DataFrame, outputs: list[str], question: object) -> list[Any]:
        """Get ready to give `outputs`, and return the batches run before for the same `question`.

        The name of the `nominal` case stands for the command, its templates and its files.
        """
        self._settings = self._settings.model_copy(update={"outputs": outputs})
        design = make_design(nominal, self._settings, list(nominal))
        create_store(self._settings.cases)
        read = self._settings.model_dump(mode="json", include={"results", "outputs", "read"})
        identity = json.dumps([design.rows[0].folder.name, read, question], default=str)
        name = hashlib.sha256(identity.encode()).hexdigest()[:20]
        self._journal = self._settings.cases / ".campaigns" / f"{name}.json"
        return json.loads(self._journal.read_bytes()) if self._journal.exists() else []

    def note(self, batches: list[Any]) -> None:
        """Keep the batches, so that no run is lost if the campaign resumes on other workers."""
        assert self._journal is not None
        self._journal.parent.mkdir(exist_ok=True)
        save(batches, self._journal)

    def run(self, cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """All `cases` so far, with their outputs; and `row, reason, log` of those that failed."""
        design = make_design(cases, self._settings, list(cases))
        waiting = waiting_cases(design.cases, list(cases), self._settings, since=self._tried)
        run_cases(waiting, self._settings.jobs)
        self._tried = len(design.cases)
        runs, failures = tabulate(design, self._settings)
        if len(runs) < len(cases):
            raise InputError(
                f"{len(cases) - len(runs)} cases were stopped from outside before their end. "
                "Run the command again to carry on."
            )
        if len(failures) == len(runs):
            raise InputError(f"All {len(runs)} runs so far failed. {first_failure(failures)}")
        return runs, failures


class FunctionCode:
    """Calls a function once for each case, with the inputs as keywords."""

    def __init__(self, function: Callable[..., Any], jobs: int | None) -> None:
        self._function, self._jobs = function, jobs or 1
        self._outputs: list[str] = []
        self._results: list[list[float] | str] = []

    def takes(self, names: Sequence[str]) -> list[str]:
        parameters = inspect.signature(self._function).parameters
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        return [name for name in names if takes_any or _keyword(name) in parameters]

    def resume(self, nominal: pd.DataFrame, outputs: list[str], question: object) -> list[Any]:
        """A function's runs are not kept."""
        self._outputs = outputs
        try:
            inspect.signature(self._function).bind(**dict.fromkeys(map(_keyword, nominal)))
        except TypeError as error:
            raise InputError(
                f"The function cannot be called with {listed(list(nominal))}: {error}. "
                "Name its arguments as the priors."
            ) from None
        return []

    def note(self, batches: list[Any]) -> None:
        pass

    def run(self, cases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        new = cases.iloc[len(self._results) :].rename(columns=_keyword).to_dict("records")
        calls = [partial(_call, self._function, case, self._outputs) for case in new]
        self._results += run_all(calls, self._jobs, "Running cases")
        results = dict(zip(cases.index, self._results, strict=True))
        failures = [(row, why, "") for row, why in results.items() if isinstance(why, str)]
        if len(failures) == len(cases):
            raise InputError(f"All {len(cases)} runs so far failed. The first: {failures[0][1]}.")
        finished = {row: own for row, own in results.items() if not isinstance(own, str)}
        runs = cases.join(pd.DataFrame.from_dict(finished, orient="index", columns=self._outputs))
        runs.attrs = cases.attrs
        return runs, pd.DataFrame(failures, columns=["row", "reason", "log"])


def _keyword(name: str) -> str:
    return split_heading(name)[0]


def _call(function: Callable[..., Any], case: Any, outputs: list[str]) -> list[float] | str:
    """The outputs of one case, or why it has none."""
    try:
        result = function(**case)
    except Exception as error:  # one case that crashes must not cost all the others
        return f"{type(error).__name__}: {error}"
    if isinstance(result, Mapping | pd.Series):
        named = {str(name): value for name, value in result.items()}
        if missing := [name for name in outputs if match_heading(name, named) is None]:
            return f"it gave {listed(list(named))}, but no '{missing[0]}' (see outputs=)"
        result = [named[str(match_heading(name, named))] for name in outputs]
    try:
        values = pd.array(result if hasattr(result, "__len__") else [result], "float64").tolist()
    except TypeError, ValueError:
        return f"it gave {repr(result)[:60]}, which is no number"
    if len(values) != len(outputs):
        return f"it gave {len(values)} numbers for {listed(outputs)} (see outputs=)"
    return values if all(map(math.isfinite, values)) else "it gave no finite number"
