import shutil
from pathlib import Path

import pytest

from reactorml.errors import InputError
from reactorml.reports.page.content import render_page
from reactorml.workflows.summary.scores import summarise

ODD = '<img src=x onerror=alert(1)> "#1" 50%'


def test_every_report_is_linked_by_its_title_even_after_a_move(open_report, workspace):
    titles = {"train": "Flux & more", f"earlier/{ODD}": ODD}
    for folder, title in titles.items():
        path = Path("before/core/results", folder, "report.html")
        path.parent.mkdir(parents=True)
        path.write_text(render_page(title, "measured", [], []), encoding="utf-8")
    summarise([Path("before/core")], Path("before/index.html"))
    shutil.move("before/core", workspace)

    page = open_report(Path("before/index.html").read_text(encoding="utf-8")).page
    first, second = (f"{name}: {titles[name]}" for name in sorted(titles))
    assert page.locator("li").all_inner_texts() == [f"Open this first: {first}", second]
    tab = page.context.new_page()
    for folder, title in titles.items():
        tab.goto(page.get_by_role("link", name=folder).evaluate("link => link.href"))
        assert tab.locator("h1").inner_text() == title
        assert tab.get_by_role("link", name="Back to all reports").is_visible()


def test_a_report_leads_back_to_the_index_that_opened_it_and_nowhere_else(open_report):
    report = Path("core/results/train/report.html").resolve()
    report.parent.mkdir(parents=True)
    report.write_text(render_page("Flux", "measured", [], []), encoding="utf-8")
    summarise([Path("core")], Path("all my/index.html"))

    tab = open_report("<p>").page.context.new_page()
    tab.goto(Path("all my/index.html").resolve().as_uri())
    tab.get_by_role("link", name="train").click()
    tab.get_by_role("link", name="Back to all reports").click()
    assert tab.locator("h1").inner_text() == "Results"
    for query in ("", "?index=https://example.org", "?index=javascript:alert(1)"):
        tab.goto(report.as_uri() + query)
        assert tab.locator("#back").is_hidden()


def test_a_project_without_reports_is_named():
    Path("core").mkdir()
    with pytest.raises(InputError, match=r"core/results holds no report.*dvc repro"):
        summarise([Path("core")], None)
