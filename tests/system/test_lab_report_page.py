"""The test report in a real browser: on its own, on paper and on a phone."""

import shutil
import subprocess

import pandas as pd
from playwright.sync_api import sync_playwright

from ftd_ray.durability import grade_readings
from ftd_ray.report.lab import write_lab_report
from tests.durability.test_selection import log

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


def test_every_printed_page_names_the_report_its_mix_and_the_page_count(tmp_path):
    odd = 'M1 "</style><i>\\'
    table = log().query("Mix == 'M0' or (Mix == 'M1' and Cycles <= 150)").replace("M1", odd)
    report = tmp_path / "report.html"
    write_lab_report(grade_readings(table, standard="c666"), report, fact="Report number=R-7")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        assert page.locator("i").count() == 0
        page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", "-layout", tmp_path / "report.pdf", "-"]
    *pages, _ = subprocess.check_output(command, text=True).replace(" ", "").split("\f")
    odd = odd.replace(" ", "")
    mixes = [f"M0,{odd}·Interim", "M0", f"{odd}·Interim"]
    for number, (text, mix) in enumerate(zip(pages, mixes, strict=True), 1):
        head, *_, foot = text.strip().splitlines()
        assert head == f"Reportnumber:R-7·Mix:{mix}"
        assert foot.startswith("ftd-ray") and foot.endswith(f"{number}/3")
