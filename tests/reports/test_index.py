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
    assert page.locator("li").all_inner_texts() == [f"{k}: {titles[k]}" for k in sorted(titles)]
    tab = page.context.new_page()
    for folder, title in titles.items():
        tab.goto(page.get_by_role("link", name=folder).evaluate("link => link.href"))
        assert tab.locator("h1").inner_text() == title


def test_a_project_without_reports_is_named():
    Path("core").mkdir()
    with pytest.raises(InputError, match=r"core/results holds no report.*dvc repro"):
        summarise([Path("core")], None)
