"""One browser for all the console's tests, and one tenant for those that change nothing."""

import shutil
from functools import cache

import pytest
from playwright.sync_api import sync_playwright

from tests.console import worlds
from tests.console.driving import WIDE, Console
from tests.support.api import ADMIN_KEY, Api
from tests.support.programs import program

QUIET = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


# Not for the session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="package")
def browser():
    path = shutil.which("chromium-browser") or program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def team(app):
    """`team(world)` is the shared tenant, with that world fitted under its own name."""
    tenant = Api(app, ADMIN_KEY).new_tenant()
    return cache(lambda world: worlds.load(tenant, world))


@pytest.fixture
def open_console(browser, site):
    """A browser of its own that is signed in as `who`, or another tab `beside` a console."""
    opened = []

    def open_as(who=None, screen="", locale="en-GB", beside=None, **state):
        profile = beside.page.context if beside else None
        profile = profile or browser.new_context(locale=locale, viewport=WIDE, timezone_id="UTC")
        opened.append(console := Console(profile.new_page(), site))
        console.open(screen, **state)
        if who:
            console.sign_in(who.key)
            console.page.locator(".sidebar").wait_for()
        return console

    yield open_as
    for console in opened:
        console.page.context.close()
    assert [error for console in opened for error in console.errors] == []


@pytest.fixture
def on(open_console, team):
    """`on(world, screen)` is a console at that screen of a shared context."""

    def open_on(world, screen, **state):
        return open_console(team(world), screen, context=world.__name__, **state)

    return open_on
