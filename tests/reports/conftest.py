"""A real browser for the reports."""

import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


class OpenReport:
    """A report in a tab. `problems` lists its console errors, dialogs and requests."""

    def __init__(self, page, path):
        self.page = page
        self.problems = []
        own = (path.as_uri(), "data:", "blob:")
        page.on("console", lambda m: m.type == "error" and self.problems.append(m.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", lambda dialog: (self.problems.append("dialog"), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(own) or self.problems.append(r.url))
        page.goto(path.as_uri())
        self.draw()

    def draw(self):
        """Scroll to each figure that is not hidden, and wait until it is drawn."""
        for plot in self.page.locator(".plot:visible").element_handles():
            plot.evaluate("plot => plot.scrollIntoView()")
            self.page.wait_for_function("plot => plot.dataset.state === 'drawn'", arg=plot)

    def choose(self, label, option):
        self.page.locator(f'select[name="{label}"]:visible').first.select_option(label=option)
        self.draw()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens HTML text from a file; the test fails if the page logs an error or asks for a URL."""
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 900})
    opened = []

    def open_(html):
        path = tmp_path / f"report-{len(opened)}.html"
        path.write_text(html, encoding="utf-8")
        opened.append(OpenReport(context.new_page(), path))
        return opened[-1]

    yield open_
    context.close()
    assert [problem for report in opened for problem in report.problems] == []
