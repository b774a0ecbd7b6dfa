"""Searching and exporting the audit trail."""

import csv
import io
import json
from datetime import date, timedelta

import pytest

import cfaas
from cfaas.usecases import audit_files
from tests.services.cli.test_commands import printed, run
from tests.support import shop
from tests.support.api import Api, ok, refused

NDJSON, CSV = {"Accept": "application/x-ndjson"}, {"Accept": "text/csv"}


@pytest.fixture(autouse=True)
def short_pages(monkeypatch):
    monkeypatch.setattr(audit_files, "PAGE", 2)


def named_key(tenant, name, role="viewer"):
    key = ok(tenant.call("POST", "/v1/keys", {"name": name, "role": role}))
    return key["id"], Api(tenant.http, key["api_key"])


def entries(tenant, **search):
    return tenant.get("/v1/audit", **search)["items"]


def in_words(api, query):
    return api.post({"business_context": "shop", "query": query})


def test_entries_say_who_asked_what_even_after_a_revocation(tenant):
    (first_id, first), (_, second) = (named_key(tenant, "Pricing") for _ in range(2))
    ok(in_words(first, "raise price by 1"))
    understood = second.ask()["understood"]
    refused(in_words(first, "gibberish\n" * 40), 422)
    ok(tenant.call("DELETE", f"/v1/keys/{first_id}"))

    found = entries(tenant, person="pricing", order="oldest")
    assert [entry["person"] for entry in found] == ["Pricing"] * 3
    cut = ("gibberish " * 20)[:199] + "…"
    assert [entry["question"] for entry in found] == ["raise price by 1", understood, cut]
    assert entries(tenant, person="Pricing", kind="refusal") == found[2:]
    assert entries(tenant, person="nobody") == []
    assert entries(tenant, person="operator")[-1]["kind"] == "tenant.created"
    assert entries(tenant, kind="key.revoked")[0]["request"]["name"] == "Pricing"


def test_a_date_is_a_whole_day_and_an_entrys_own_time_finds_it(tenant):
    whole = entries(tenant)
    last, first = (date.fromisoformat(whole[end]["at"][:10]) for end in (0, -1))
    assert entries(tenant, since=first, until=last) == whole
    assert entries(tenant, since=last + timedelta(1)) == []
    assert entries(tenant, until=first - timedelta(1)) == []
    for entry in whole:
        assert entry in entries(tenant, since=entry["at"], until=entry["at"])
    refused(tenant.call("GET", "/v1/audit", since="2024-01-01T00:00:00"), 422)


def test_a_file_holds_all_that_match(tenant):
    def lines(**search):
        reply = tenant.call("GET", "/v1/audit", headers=NDJSON, **search)
        return [json.loads(line) for line in reply.content.splitlines()]

    tenant.ask()
    assert len(lines()) > 2 * audit_files.PAGE
    for search in [{}, {"order": "oldest"}, {"limit": 3}, {"context": "shop"}, {"kind": "none"}]:
        assert lines(**search) == entries(tenant, **search)
    refused(tenant.call("GET", "/v1/audit", headers=CSV, context="none"), 404)


def test_csv_is_safe_in_a_spreadsheet(tenant):
    names = ["=1+1", " @SUM(A1)", "＋1", "-1", '价格,"组"']
    for name in names:
        refused(in_words(named_key(tenant, name)[1], name), 422)
    summary = tenant.ask()["summary"]
    reply = tenant.call("GET", "/v1/audit", headers=CSV, order="oldest")
    assert reply.content.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))
    assert [row["id"] for row in rows] == [one["id"] for one in entries(tenant, order="oldest")]
    refusals = [row for row in rows if row["kind"] == "refusal"]
    assert [row["person"] for row in refusals] == [f"'{name}" for name in names[:-1]] + names[-1:]
    assert refusals[0]["question"] == "'=1+1"
    assert (rows[-1]["detail"], rows[-1]["charged"]) == (summary, "20")


def test_an_erasure_reaches_the_questions_text(tenant):
    tenant.ask(where={"region": "west"})
    assert "west" in entries(tenant)[0]["question"]
    tenant.finish(tenant.call("POST", "/v1/contexts/shop/erasures", {"where": {"region": "west"}}))
    for accept in (CSV, NDJSON):
        reply = tenant.call("GET", "/v1/audit", headers=accept, kind="counterfactual")
        assert "ans_" in reply.text
        assert "west" not in reply.text


def after_the_first_page(monkeypatch, act):
    read, acts = audit_files.read_trail, [act]

    def reading(*given, **more):
        page = read(*given, **more)
        if acts:
            acts.pop()()
        return page

    monkeypatch.setattr(audit_files, "read_trail", reading)


def test_an_export_ends_where_the_trail_did_when_it_began(signed_in, tmp_path, monkeypatch):
    before = entries(signed_in, order="oldest")
    after_the_first_page(monkeypatch, lambda: signed_in.post(shop.question()))
    run("audit", "export", str(file := tmp_path / "trail.ndjson"))
    assert [json.loads(line) for line in file.read_bytes().splitlines()] == before
    (latest,) = printed("audit", "list", "--person=first key", "--since=2024-01-01", "--limit=1")
    assert latest["kind"] == "counterfactual"


def test_an_export_that_breaks_off_writes_nothing(signed_in, tmp_path, monkeypatch):
    key_id, admin = named_key(signed_in, "leaving", "admin")
    after_the_first_page(monkeypatch, lambda: signed_in.call("DELETE", f"/v1/keys/{key_id}"))
    with cfaas.Client(key=admin.key) as client:
        with pytest.raises(cfaas.InvalidInput, match="csv"):
            client.export_audit(tmp_path / "trail.xlsx")
        with pytest.raises(cfaas.Unavailable, match="broke off"):
            client.export_audit(tmp_path / "trail.csv")
    assert list(tmp_path.iterdir()) == []
