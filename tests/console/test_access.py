"""Coming in, going out, and the record of who did what."""

import re

from playwright.sync_api import expect

from cfaas.runtime.provider import Provider
from tests.console.worlds import market
from tests.support.api import ADMIN_KEY, Api, ok, refused
from tests.support.identity import IdentityProvider


def is_at_the_door(console):
    expect(console.page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_operator_finds_the_workspaces_that_exist(open_console):
    console = open_console()
    console.inspect_in_both("sign-in")
    console.sign_in(ADMIN_KEY)
    console.field("Name of a new workspace").fill("Harbour pricing")
    console.press("Create the workspace")
    console.press("Continue")
    console.press("Sign out")
    console.sign_in(ADMIN_KEY)
    console.sees("Harbour pricing")
    console.inspect_in_both("operator")
    console.press("Open Harbour pricing")
    console.press("Continue")
    expect(console.page.locator(".account")).to_contain_text("Harbour pricing")


def test_signing_out_or_losing_the_key_ends_every_tab(open_console, operator):
    tenant = operator.new_tenant()
    first = open_console(tenant)
    second = open_console(tenant, beside=first)
    first.press("Sign out")
    is_at_the_door(second)

    key = ok(tenant.call("POST", "/v1/keys", {"name": "Ana", "role": "editor"}))
    for console in (first, second):
        console.sign_in(key["api_key"])
        console.sees("Drop a spreadsheet here")
    ok(tenant.call("DELETE", f"/v1/keys/{key['id']}"))
    first.follow("Admin")
    for console in (first, second):
        is_at_the_door(console)
        console.sees("Your key is no longer valid")


def test_the_audit_trail_is_searched_read_and_exported(open_console, team):
    tenant, words = team(market), "What would units be if price were 1 higher?"
    console = open_console(tenant, "admin")
    console.field("Who it is for").fill("Bo")
    console.field("Last day, if any").fill("2099-01-31")
    console.press("Create a key")
    key = console.page.locator(".notice code").inner_text()
    assert "31 Jan 2099" in console.rows("Keys")["Bo"][2].replace("Jan 31,", "31 Jan")
    answer = ok(Api(tenant.http, key).post({"business_context": "market", "query": words}))

    console.field("Who").fill("Bo")
    trail = console.page.get_by_role("region", name="Audit trail")
    expect(trail.locator("tbody tr")).to_have_text([re.compile(f"Bo.*{re.escape(words)}")])
    console.inspect_in_both("admin")
    _, (header, *lines) = console.download_csv()
    assert [line[header.index("person")] for line in lines] == ["Bo"]
    console.press("Asked a question")
    expect(console.page.locator("dialog .summary")).to_have_text(answer["summary"])
    console.inspect_in_both("audit-entry")


def test_single_sign_on_returns_to_the_link_that_was_opened(
    open_console, operator, service, site, tmp_path, monkeypatch, request
):
    provider, tenant = IdentityProvider(tmp_path, f"{site}/"), operator.new_tenant()
    request.addfinalizer(provider.stop)
    provider.set_account("lead", email="lead@example.com", email_verified=True, groups=["leads"])
    grants = [{"value": "leads", "tenant": tenant.tenant_id, "role": "admin"}]
    monkeypatch.setattr(service, "provider", Provider(provider.settings(oidc_grants=grants)))

    console = open_console(screen="admin")
    console.page.goto(f"{site}/?code=stray&state=stray#/admin")
    console.sees("It was not begun in this tab")
    console.inspect_in_both("sign-on")
    console.open("admin")
    console.press("Sign in with your organisation")
    console.page.locator("input[name=account]").fill("lead")
    console.page.keyboard.press("Enter")
    assert list(console.rows("People")) == ["lead@example.com"]
    assert console.page.url == f"{site}/#/admin?"
    session = Api(tenant.http, console.page.evaluate("sessionStorage.getItem('cfaas.key')"))
    console.press("Sign out")
    is_at_the_door(console)
    refused(session.call("GET", "/v1/usage"), 401)
