"""The test report in a real browser: on its own, on paper and on a phone."""

import shutil

import pandas as pd
from playwright.sync_api import sync_playwright

from ftd_ray.durability import grade_readings
from ftd_ray.report.lab import write_lab_report

PRINTED_WIDTH = 672
"""In pixels: A4, the narrower of the two papers, less its margins."""
TOO_WIDE = """[...document.querySelectorAll('html, .scrolls')]
    .some(box => box.scrollWidth > box.clientWidth)"""


def test_a_wide_report_loses_nothing_on_paper(tmp_path):
    rows = [
        (f"<i>Mix</i> {mix}", f"Prism-2027-{prism:04}", cycles, 2100.25 - cycles * prism / 3)
        for mix in "AB"
        for prism in range(1, 8)
        for cycles in range(0, 301, 25)
    ]
    table = pd.DataFrame(rows, columns=["Mix", "Specimen", "Cycles", "Frequency (Hz)"])
    report = tmp_path / "report.html"
    write_lab_report(
        grade_readings(table, standard="c666", require=["F300", "each DF >= 60"]), report
    )

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert requests == [report.as_uri()] and page.locator("i").count() == 0

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.set_viewport_size({"width": PRINTED_WIDTH, "height": 900})
        page.emulate_media(media="print")
        assert not page.evaluate(TOO_WIDE)
        for paper in ("A4", "Letter"):
            assert 3 <= page.pdf(format=paper).count(b"/Type /Page\n") <= 7
