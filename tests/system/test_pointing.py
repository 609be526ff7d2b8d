"""Pointing at a sheet's cells with the mouse, in Chromium."""

import shutil

from playwright.sync_api import expect, sync_playwright

from tests.data.test_bench_sheets import FINNISH
from tests.data.test_layouts import workbook
from tests.serving.server import serving

DRAGS = {
    "Readings": ("B4", "D5"),
    "Cycles": ("B3", "D3"),
    "Specimens": ("A4", "A5"),
    "Mixes": ("B1", "B1"),
}


def test_a_sheet_in_any_language_is_graded_once_its_cells_are_pointed_at(tmp_path):
    (tmp_path / "pakkanen.xlsx").write_bytes(workbook({"Taul1": FINNISH}).content)
    with serving(tmp_path, command="app") as (_, client), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(str(client.base_url.join("/tables/pakkanen.xlsx/")))
        form = page.locator("#pointing")
        for label, (first, last) in DRAGS.items():
            form.get_by_role("textbox", name=label, exact=True).click()
            form.locator(f"[data-cell={first}]").drag_to(form.locator(f"[data-cell={last}]"))
        expect(form.locator("td.pointed")).to_have_text(["C30"])
        form.get_by_label("The readings are").fill("Cumulative scaling (kg/m²)")
        with page.expect_event("load"):
            form.get_by_role("button", name="Read these cells").click()
        expect(form.locator("td.as-reading")).to_have_text(["1", "2", "3", "2", "3", "4"])
        page.goto(str(client.base_url.join("/tables/pakkanen.xlsx/grade")))
        expect(page.locator("#answer")).to_contain_text(
            "1 mix, 2 specimens, last read at 28 cycles"
        )
