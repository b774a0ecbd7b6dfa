"""A person at the console, in Chromium. SCREENSHOTS=FOLDER keeps each screen, in both widths."""

import csv
import io
import json
import os
import re
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

WIDE, NARROW = {"width": 1280, "height": 860}, {"width": 390, "height": 800}
PATIENCE_MS = 90_000
CHINESE = re.compile("[\u4e00-\u9fff]")
VIOLATIONS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations.map(({ id, nodes }) => [id, nodes.map(({ html }) => html)]);
}"""
OVERFLOWING = """async () => {
  for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
  const frames = [document.documentElement, ...document.querySelectorAll(".scroller, .card, dialog")];
  return frames.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.ariaLabel ?? one.tagName);
}"""  # noqa: E501

expect.set_options(timeout=PATIENCE_MS)


def number(text):
    return float(re.search(r"[+-]?[\d.]+", text.replace("−", "-").replace(",", ""))[0])


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


class Console:
    def __init__(self, page, site):
        self.page, self.site, self.errors = page, site, []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)
        page.on("dialog", lambda dialog: self.errors.append(f"A script ran: {dialog.message}"))

    def _note(self, line):
        """The browser logs each refusal by the API, and those are for the screen to show."""
        url = line.location["url"]
        if line.type == "error" and url.startswith(self.site) and "/v1/" not in url:
            self.errors.append(line.text)

    def sign_in(self, key):
        self.page.locator("input[name=key]").fill(key)
        self.page.keyboard.press("Enter")

    def open(self, screen, **state):
        """Follow a link to a screen."""
        texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in state.items()}
        self.page.goto(f"{self.site}/#/{screen}?{urlencode(texts)}")

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).first.click()

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def unfold(self, summary):
        self.page.locator("summary").filter(has_text=summary).click()

    def field(self, label):
        """The input that this text labels."""
        captioned = self.page.locator(f"label.field:has(> span:text-is({json.dumps(label)}))")
        named = self.page.locator(f":is(input, select)[aria-label={json.dumps(label)}]")
        return captioned.locator("input, select, textarea").or_(named).filter(visible=True).first

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def chosen(self, label):
        return self.field(label).locator("option:checked")

    def upload(self, content, button="Choose a file"):
        self.page.locator("label.button").filter(has_text=button).locator("input").set_input_files(
            content
        )

    def ask(self, words):
        self.page.locator(".query input").fill(words)
        self.page.keyboard.press("Enter")

    def sees(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def settle(self):
        expect(self.page.locator("main > :not(.title, .loading)").first).to_be_attached()
        expect(self.page.locator("[aria-busy=true], .spinner, progress")).to_have_count(0)

    def figure(self, label):
        named = self.page.locator("dt").filter(has_text=re.compile(f"^{re.escape(label)}$"))
        return self.page.locator("dl.figures > div").filter(has=named).locator("dd").first

    def value(self, label):
        """A figure, once it belongs to the settings on the screen."""
        self.figure(label).wait_for()
        self.settle()
        return number(self.figure(label).inner_text())

    def rows(self, table):
        """A table's cells, by the first of each row."""
        found = self.page.get_by_role("group", name=table, exact=True).locator("tbody tr")
        found.first.wait_for()
        self.settle()
        cells = "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        return {first: list(filter(None, rest)) for first, *rest in found.evaluate_all(cells)}

    def download(self, button):
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def download_csv(self, button="Download CSV"):
        name, content = self.download(button)
        return name, list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))

    @contextmanager
    def holding(self, route):
        """Requests to this route wait until the block ends. It gives a way to wait for one."""
        held, is_open = [], False
        self.page.route(
            f"**/v1/{route}", lambda one: one.continue_() if is_open else held.append(one)
        )

        def arrived():
            for _ in range(PATIENCE_MS // 20):
                if held:
                    return
                self.page.wait_for_timeout(20)
            raise AssertionError(f"Nothing was sent to {route}.")

        yield arrived
        is_open = True
        for one in held:
            one.continue_()

    def inspect(self, name):
        """The screen as it stands passes axe, and nothing on it is cut off, wide or narrow."""
        page = self.page
        self.settle()
        if not page.evaluate("'axe' in window"):
            page.evaluate(AXE_SCRIPT)
        assert page.evaluate(VIOLATIONS) == [], name
        for size in (NARROW, WIDE):
            page.set_viewport_size(size)
            if folder := os.environ.get("SCREENSHOTS"):
                page.wait_for_timeout(300)
                language = page.evaluate("document.documentElement.lang")
                path = Path(folder, f"{language}-{size['width']}-{name}.png")
                page.screenshot(path=path, full_page=not page.locator("dialog").count())
            assert page.evaluate(OVERFLOWING) == [], (name, size)

    def inspect_in_both(self, name):
        for other in ("zh", "en"):
            self.inspect(name)
            # Not a click, which an open dialog would block.
            self.page.locator(f"button[lang={other}]").dispatch_event("click")
            expect(self.page.locator("html")).to_have_attribute("lang", other)
            expect(self.page.locator(f"button[lang={other}]")).to_have_count(0)
