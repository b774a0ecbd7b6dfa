"""A browser on the console. SCREENSHOTS=FOLDER keeps each screen, in both widths."""

import os
import shutil
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program

WIDE, NARROW = {"width": 1320, "height": 860}, {"width": 390, "height": 800}
QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=45_000)


class Console:
    def __init__(self, page, site):
        self.page, self.site, self.errors = page, site, []
        page.set_default_timeout(45_000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("dialog", lambda dialog: self.errors.append(f"A script ran: {dialog.message}"))

    def sign_in(self, key):
        self.page.locator("input[name=key]").fill(key)
        self.page.keyboard.press("Enter")
        expect(self.page.get_by_role("navigation")).to_be_visible()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def figure(self, label):
        return self.page.locator("dl.figures > div").filter(has_text=label).locator("dd").first

    def inspect(self, name):
        """The screen as it stands is accessible, and fits a narrow window."""
        page = self.page
        expect(page.locator("[aria-busy=true], .spinner")).to_have_count(0)
        found = Axe().run(page).response["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert [(one["id"], [n["html"] for n in one["nodes"]]) for one in serious] == [], name
        for size in (NARROW, WIDE):
            page.set_viewport_size(size)
            page.wait_for_timeout(150)
            if folder := os.environ.get("SCREENSHOTS"):
                page.wait_for_timeout(500)
                page.screenshot(path=Path(folder, f"{name}-{size['width']}.png"), full_page=True)
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium-browser") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_console(browser, site):
    opened = []

    def open_in(locale):
        page = browser.new_context(locale=locale, viewport=WIDE).new_page()
        opened.append(console := Console(page, site))
        page.goto(site)
        return console

    yield open_in
    for console in opened:
        console.page.context.close()
        assert console.errors == []
