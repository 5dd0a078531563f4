"""What the results of both analyses can do: show, log and write themselves."""

import logging
import os
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from reactorml.files.outputs.writing import output_file, write_json
from reactorml.files.tables.io import write_table
from reactorml.reports.page.content import Finding, Subject

logger = logging.getLogger(__name__)

METRICS, REPORT = "metrics.json", "report.html"


class Result(ABC):
    """An analysis's `findings` in plain words, and its `summary` table."""

    findings: list[Finding]
    summary: pd.DataFrame

    @property
    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the command writes, by file name."""

    @abstractmethod
    def _documents(self) -> dict[str, Any]:
        """The JSON files that the command writes, by name."""

    @abstractmethod
    def _page(self) -> str: ...

    def write_report(self, path: str | os.PathLike[str], subject: Subject | None = None) -> None:
        """Write the report, one HTML page that needs no other file."""
        page = subject.named_in(self._page()) if subject else self._page()
        with output_file(Path(path)) as temporary:
            temporary.write_bytes(page.encode())

    def write(self, folder: str | os.PathLike[str], subject: Subject | None = None) -> None:
        """Write all the files of the command into `folder`."""
        for name, document in self._documents().items():
            write_json(document, Path(folder, name))
        for name, table in self.tables.items():
            write_table(table, Path(folder, name))
        self.write_report(Path(folder, REPORT), subject)

    def log_findings(self) -> None:
        """Send the findings to the log, with cautions as warnings."""
        for finding in self.findings:
            logger.log(logging.WARNING if finding.worrying else logging.INFO, "%s", finding.text)

    def __repr__(self) -> str:
        return "\n".join(self._sentences())

    def _repr_html_(self) -> str:
        items = Markup().join(Markup("<li>{}</li>").format(text) for text in self._sentences())
        return f"<ul>{items}</ul>{self.summary.to_html(index=False, max_rows=20)}"

    def _sentences(self) -> list[str]:
        ordered = sorted(self.findings, key=lambda finding: not finding.worrying)
        return [("Caution: " if one.worrying else "") + one.text for one in ordered]
