"""A real browser for the reports."""

import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
OUT_OF_PLACE = """() => {
    const box = (plot, part) => plot.querySelector(part)?.getBoundingClientRect();
    const meet = (a, b) => a && b
        && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    const cut = [document.documentElement, ...document.querySelectorAll(".table")]
        .filter((one) => one.scrollWidth > one.clientWidth + 1);
    const covered = [...document.querySelectorAll(".plot")]
        .filter((plot) => meet(box(plot, ".modebar"), box(plot, ".legend")));
    return [...cut, ...covered].map((one) => one.innerText.slice(0, 80));
}"""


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

    def out_of_place(self):
        """On a narrow and a wide screen, what is cut off, and legends under a figure's toolbar."""
        found = []
        for width in (800, 1400):
            self.page.set_viewport_size({"width": width, "height": 900})
            self.page.reload()
            self.draw()
            found += self.page.evaluate(OUT_OF_PLACE)
        return found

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
