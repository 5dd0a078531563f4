from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.reports.page.content import (
    Choice,
    Figure,
    Finding,
    Section,
    Subject,
    Table,
    render_page,
)
from reactorml.reports.page.style import axis, category_axis
from reactorml.reports.page.terms import TERMS

AWKWARD = """<b>A&amp;B</b> "q" 'r' </script><!-- <a href="x">$y$</a> %{y} {{ 1 }} é"""


def line(y):
    return Figure([{"x": np.arange(len(y), dtype=float), "y": np.array(y, dtype=float)}], {})


def page_of(*blocks):
    return render_page("Title", "measured", [], [Section("Part", blocks)])


def test_a_page_names_its_subject_and_explains_each_term_where_it_first_appears(open_report):
    table = Table(pd.DataFrame({"CRPS": [1.0], "NRMSE": [2.0]}), "Scores.")
    findings = [Finding("The NRMSE is 3%."), Finding("An NRMSE of 3% is good.")]
    page = render_page("Title", "measured", findings, [Section("Part", [table])])
    page = open_report(Subject([Path("a/scans.csv")], AWKWARD).named_in(page)).page
    assert page.locator("#subject").inner_text() == f"Data: scans.csv. Model: {AWKWARD}."
    assert page.locator(".terms").all_inner_texts() == [TERMS["NRMSE"], TERMS["CRPS"]]
    assert page.locator("li:first-child .terms, figcaption .terms").count() == 2


def test_users_text_stays_text_everywhere(open_report):
    figure = Figure(
        [{"type": "bar", "x": np.array([AWKWARD]), "y": [1], "name": AWKWARD, "showlegend": True}],
        {"xaxis": category_axis("x", [AWKWARD]), "yaxis": axis(AWKWARD)},
        AWKWARD,
    )
    table = Table(pd.DataFrame({AWKWARD: [AWKWARD]}), AWKWARD)
    section = Section(AWKWARD, [AWKWARD, table, Choice(AWKWARD, {AWKWARD: [figure]})])
    page = open_report(render_page(AWKWARD, "measured", [Finding(AWKWARD)], [section])).page
    assert page.title() == AWKWARD
    places = ["h1", "li", "nav a", "#section-1 h2", "#section-1 > p", "th", "td", "option"]
    for place in [*places, "figcaption", ".legendtext", ".ytitle", ".xtick text"]:
        assert page.locator(place).first.text_content() == AWKWARD, place


def test_origin_and_worries_come_first(open_report):
    findings = [Finding("Headline."), Finding("Fine."), Finding("Bad.", worrying=True)]
    sections = [Section("Empty", []), Section("Full", ["Words."])]
    text = open_report(render_page("T", "synthetic", findings, sections)).page.inner_text("body")
    order = [
        "Synthetic data.",
        "say nothing of any real",
        "Headline.",
        "Caution: Bad.",
        "Fine.",
        "Words.",
    ]
    assert sorted(order, key=text.index) == order
    assert "Empty" not in text


def test_options_are_drawn_when_chosen_and_selectors_follow_each_other(open_report):
    choice = Choice("Assembly", {"A": [line([1, 2])], "B": [line([0.5, np.nan, 3])]})
    report = open_report(page_of(choice, choice))
    assert report.page.locator("[data-state=drawn]").count() == 2
    report.choose("Assembly", "B")
    shown = report.page.locator(".plot:visible").evaluate_all(
        "plots => plots.map(plot => Array.from(plot._fullData[0].y, String))"
    )
    assert shown == [["0.5", "NaN", "3"]] * 2
    assert report.page.locator(".modebar-btn[data-title*='Download']").count() > 0
    titles = report.page.locator(".modebar-btn").evaluate_all("b => b.map(x => x.dataset.title)")
    assert not [title for title in titles if "share" in title.lower() or "cloud" in title.lower()]


def test_the_browser_check_notices_errors(open_report):
    report = open_report("<script>console.error('logged'); missing()</script><img src='no.png'>")
    assert "logged" in report.problems
    assert any("missing" in problem for problem in report.problems)
    assert any(problem.endswith("no.png") for problem in report.problems)
    report.problems.clear()


def test_equal_input_gives_equal_bytes_and_nothing_is_stored_twice():
    figure = line(np.random.default_rng(0).normal(size=10_000))
    one = page_of(figure)
    assert one == page_of(figure)
    assert len(page_of(figure, figure)) - len(one) < 500
    assert len(one) - len(page_of("")) < 2 * 10_000 * 5.5


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0.012345, "0.0123"), (2.0, "2.00"), (12345.6, "12,346"), (np.nan, "\N{EN DASH}"), (7, "7")],
)
def test_table_cells(value, shown):
    assert f">{shown}</td>" in page_of(Table(pd.DataFrame({"a": [value]})))
