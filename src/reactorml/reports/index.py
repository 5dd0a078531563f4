"""The page that links every project's reports."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from reactorml.reports.page.listing import Listing
from reactorml.reports.page.templating import template_environment


@dataclass(frozen=True)
class Link:
    """A report, with its path from the index's folder."""

    name: str
    title: str
    path: str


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
    """Each project's reports and headline scores."""
    template = template_environment().get_template("index.html")
    return template.render(title="Results", projects=projects)
