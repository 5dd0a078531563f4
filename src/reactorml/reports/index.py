"""The page that links every project's reports."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from reactorml.reports.page.listing import Listing
from reactorml.reports.page.templating import template_environment
from reactorml.reports.page.terms import Terms


@dataclass(frozen=True)
class Link:
    """A report, with its path from the index's folder and the index's from its own.

    `champion` is the name under which the registry serves the report's model, if it does.
    """

    name: str
    title: str
    path: str
    way_back: str = ""
    champion: str = ""


@dataclass(frozen=True)
class Project:
    name: str
    reports: Sequence[Link]
    listings: Sequence[Listing]


def title_of(report: str) -> str:
    """The title of a report, given the page or its beginning."""
    found = re.search("<title>(.*?)</title>", report, flags=re.DOTALL)
    return html.unescape(found[1]) if found else ""


def index_page(projects: Sequence[Project]) -> str:
    """Each project's reports, of which the first is the one to open first, and its scores."""
    template = template_environment().get_template("index.html")
    return template.render(title="Results", projects=projects, explain=Terms().explain)
