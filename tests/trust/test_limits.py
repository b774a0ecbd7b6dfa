"""Requests that would take the memory, the time or the connections that other tenants need."""

import asyncio
import socket
from io import BytesIO

import httpx
import pytest

from cfaas.errors import InvalidInput
from cfaas.runtime.sandbox import Sandbox
from cfaas.runtime.turns import turn_at
from cfaas.schemas.question import Question
from tests.support import heavy, shop
from tests.support.api import refused

HEADER = ["region", "day", "price", "ads", "temp", "units"]


def test_a_body_is_not_parsed_before_its_key_is_checked(app, monkeypatch):
    monkeypatch.setattr("cfaas.api.inputs.parse_json", lambda *_: pytest.fail("It was parsed."))
    for path in ("counterfactuals", "sweeps", "keys", "contexts/shop/anchors"):
        refused(app.post(f"/v1/{path}", content=heavy.wrong_items("shop")), 401)


def test_a_list_of_wrong_items_makes_few_errors():
    with pytest.raises(ValueError, match="where") as caught:
        Question.model_validate_json(heavy.wrong_items("shop", 5000))
    assert caught.value.error_count() < 20


def test_long_lists_have_a_stated_limit(tenant):
    problem = refused(tenant.post(heavy.many_dates("shop", "day", "price")), 413, "too_large")
    assert "20,000 values" in problem["detail"]
    assert tenant.post(heavy.many_dates("shop", "day", "price", 2000)).json()["rows"] == shop.ROWS


def test_a_spec_is_limited_by_what_it_unfolds_to(tenant):
    spec = heavy.aliased_spec()
    assert len(spec) < 5000
    refused(tenant.call("PUT", "/v1/contexts/new", spec), 413, "too_large")


def test_a_workbook_is_limited_by_what_it_unfolds_to_and_the_next_file_is_read(tenant):
    book = heavy.shared_string_workbook(HEADER)
    assert len(book) < 100_000
    assert "unfolds" in refused(tenant.upload(book), 422, "table_too_large")["detail"]
    tenant.finish(tenant.upload(shop.table()))


def test_a_table_past_the_plans_rows_is_refused(operator, tenant):
    operator.change_plan(tenant, max_rows=1000)
    refused(tenant.upload(heavy.gzipped_rows(HEADER, 500_000)), 422, "quota_exceeded")


def test_a_reader_that_does_not_end_is_stopped(monkeypatch):
    monkeypatch.setattr("cfaas.runtime.sandbox.MOST_SECONDS", 0.2)
    with pytest.raises(InvalidInput, match="not read within"):
        Sandbox(2**30).run(exec, BytesIO(b"while True: pass"))


def sent(site, start):
    """All that the server says before it hangs up."""
    with socket.create_connection(("127.0.0.1", httpx.URL(site).port), timeout=60) as link:
        link.sendall(start.encode())
        return link.makefile("rb").read()


@pytest.mark.parametrize(("context", "status"), [("shop", b"408"), ("nowhere", b"404")])
def test_an_upload_that_stalls_is_ended(site, tenant, monkeypatch, context, status):
    monkeypatch.setattr("cfaas.api.inputs.STALL_SECONDS", 0.2)
    monkeypatch.setattr("cfaas.api.middleware.DRAIN_SECONDS", 0.1)
    head = f"PUT /v1/contexts/{context}/data HTTP/1.1\r\nAuthorization: Bearer {tenant.key}\r\n"
    assert sent(site, f"{head}Content-Length: 1000\r\n\r\nday,").split()[1] == status


@pytest.mark.parametrize("before", ["", "GET /healthz HTTP/1.1\r\n\r\n"])
def test_headers_that_stall_are_ended(site, monkeypatch, before):
    monkeypatch.setattr("cfaas.serving.listening.HEADER_SECONDS", 0.2)
    assert sent(site, f"{before}GET /healthz HTTP/1.1\r\nHost").count(b"200 OK") == bool(before)


def test_gateways_share_a_tenants_turn(service):
    async def scenario():
        inside, most = [], 0

        async def gateway(tenant):
            nonlocal most
            async with turn_at(service.store.leases, "test", tenant):
                inside.append(tenant)
                most = max(most, inside.count(tenant))
                await asyncio.sleep(0.03)
                inside.remove(tenant)

        await asyncio.gather(*map(gateway, "aaab"))
        return most

    assert asyncio.run(scenario()) == 1
