"""The one offline HTML page in which every study reports.

A report is data: findings, then sections of paragraphs, tables, figures and selectors. Every
string in it is shown as text, whoever wrote it. Only `markupsafe.Markup` is taken as markup.
"""

import base64
import html
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from reactorml.reports.page.style import TEMPLATE
from reactorml.reports.page.templating import template_environment
from reactorml.reports.page.terms import Terms
from reactorml.reports.page.wording import listing

ORIGINS = {
    "measured": "The data are measurements. Whatever is predicted, expected or calibrated comes "
    "from a model, and is only as good as that model.",
    "simulated": "The data come from a simulation code. The results describe that code, and "
    "reality only as far as the code does.",
    "synthetic": "The data were generated to have a known truth. The results show whether the "
    "method recovers it, and say nothing of any real reactor.",
}


LONG_WORD = re.compile(r"\S{14}")
"""Only a cell with such a word may break within words, to fit a narrow screen."""
SUBJECT_SLOT = "<!-- subject -->"


@dataclass(frozen=True)
class Subject:
    """The files that a report rests on, and its model if it has one."""

    data: Sequence[Path]
    model: str | None = None

    def named_in(self, page: str) -> str:
        """`page`, from `render_page`, with these names under its title."""
        names = {"Data": listing([path.name for path in self.data], 4), "Model": self.model}
        pairs = (pair for pair in names.items() if pair[1])
        words = Markup(" ").join(Markup("<strong>{}:</strong> {}.").format(*pair) for pair in pairs)
        return page.replace(SUBJECT_SLOT, f'<p id="subject">{words}</p>', 1)


@dataclass(frozen=True)
class Finding:
    """A conclusion in plain words. Worrying ones are marked and shown first."""

    text: str
    worrying: bool = False


@dataclass(frozen=True)
class Table:
    """A frame shown without its index. Floats get three significant digits or more."""

    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Figure:
    """Plotly traces and layout as plain dicts, which cost nothing to validate.

    NumPy float arrays are stored in single precision (seven digits), and equal arrays once. Pass
    a list where every digit counts.
    """

    data: list[dict[str, Any]]
    layout: dict[str, Any]
    caption: str = ""
    height: int = 420
    max_width: int | None = None


@dataclass(frozen=True)
class Choice:
    """A selector that shows one option's blocks at a time, the first to begin with.

    Selectors with the same label follow each other. An option is drawn when it is first seen.
    """

    label: str
    options: Mapping[str, Sequence[Block]]


Block = str | Table | Figure | Choice


@dataclass(frozen=True)
class Section:
    """A titled part of the page. A string among the blocks is a paragraph."""

    title: str
    blocks: Sequence[Block]


def render_page(
    title: str, origin: str, findings: Sequence[Finding], sections: Sequence[Section]
) -> str:
    """A whole page that needs no other file and no network, the same for the same input.

    Parameters
    ----------
    origin : {"measured", "simulated", "synthetic"}
        What the data are. The page says what that means for the results.
    findings : sequence of Finding
        The first is the headline. The worrying ones follow it.
    sections : sequence of Section
        Those without blocks are left out.
    """
    environment = template_environment()
    encoder = _FigureEncoder()
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(encode=encoder.encode, cell=_format_cell)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.tests["unbroken"] = lambda value: bool(LONG_WORD.search(str(value)))
    environment.tests["numeric"] = pd.api.types.is_numeric_dtype
    plotly = files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        title=title,
        origin=origin,
        meaning=ORIGINS[origin],
        subject=Markup(SUBJECT_SLOT),
        explain=Terms().explain,
        findings=[*findings[:1], *sorted(findings[1:], key=lambda one: not one.worrying)],
        sections=[section for section in sections if section.blocks],
        arrays=encoder.arrays,
        style=TEMPLATE,
        plotly=Markup(plotly),
    )


@dataclass
class _FigureEncoder:
    """Makes figures fit for JSON, collecting their float arrays (base64) in `arrays`."""

    arrays: dict[str, int] = field(default_factory=dict)

    def encode(self, value: Any) -> Any:
        if isinstance(value, str):
            # Plotly reads tags and entities in labels; it does not know the entity for quotes.
            return str(value) if isinstance(value, Markup) else html.escape(value, quote=False)
        if isinstance(value, dict):
            return {key: self.encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim == 1:
            packed = base64.b64encode(value.astype("<f4").tobytes()).decode("ascii")
            return {"$array": self.arrays.setdefault(packed, len(self.arrays))}
        if isinstance(value, np.ndarray | np.generic):
            return self.encode(value.tolist())
        if isinstance(value, float) and not np.isfinite(value):
            return None
        return value


def _format_cell(value: Any) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 99.95 <= abs(float(value)) < 1e9 else f"{value:#.3g}".rstrip(".")
    return str(value)
