"""`ftd report`, and its page in a real browser with no network and no other file."""

import shutil

from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from ftd_ray.cli import main

BROKEN_IMAGES = "[...document.images].filter(image => !image.naturalWidth).length"
SIDEWAYS_SCROLL = "document.documentElement.scrollWidth > innerWidth"


def test_the_rebuilt_report_opens_offline_on_its_own(text_run, tmp_path):
    run = shutil.copytree(text_run, tmp_path / "run")
    (run / "report.html").unlink(missing_ok=True)
    result = CliRunner().invoke(main, ["report", str(run)])
    assert result.exit_code == 0, result.output
    alone = shutil.copy(result.stdout.strip(), tmp_path / "alone.html")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(offline=True, viewport={"width": 1366, "height": 900})
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(alone.as_uri())

        assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]
        assert not messages
        assert page.locator("img").count() == len(list(run.glob("figures/*.png"))) > 20
        assert page.evaluate(BROKEN_IMAGES) == 0
        assert "is incomplete" not in page.inner_text("body")
        for link in page.locator(".files a").all():
            assert (run / link.get_attribute("href")).is_file()

        conclusions = page.locator("#summary")
        for phrase in ("simulated", "winner", "expect an error", "random split", "text", "most"):
            assert phrase in conclusions.inner_text()
        box = conclusions.bounding_box()
        assert box["y"] + box["height"] < 900

        page.get_by_role("link", name="Methods").click()
        assert page.locator("#methods").bounding_box()["y"] < 900
        for width in (1366, 420):
            page.set_viewport_size({"width": width, "height": 900})
            assert not page.evaluate(SIDEWAYS_SCROLL)
