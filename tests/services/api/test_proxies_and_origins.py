from copy import copy

import httpx
import pytest
from starlette.testclient import TestClient

from cfaas.api import create_app
from cfaas.runtime.throttle import AuthThrottle
from cfaas.settings import Settings
from tests.support.api import ok

PAGE = "https://sheets.example.com"


@pytest.fixture(scope="module")
def proxied(service):
    other = copy(service)
    other.settings = Settings(trusted_proxies="10.0.0.0/8", cors_origins=PAGE)
    return create_app(other)


@pytest.fixture
def counted(service, proxied, monkeypatch):
    """The holders of the allowances that wrong keys have been counted against."""
    throttle = AuthThrottle(None)
    for one in (service, proxied.state.service):
        monkeypatch.setattr(one, "auth_throttle", throttle)
    return throttle._guesses._forgiven_at


def guess(client, forwarded):
    headers = {"Authorization": "Bearer wrong", "X-Forwarded-For": forwarded}
    return client.get("/v1/usage", headers=headers).status_code


@pytest.mark.parametrize(
    ("peer", "forwarded", "holder"),
    [
        ("10.0.0.1", "192.0.2.1", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.9, 192.0.2.1, 10.0.0.2", "192.0.2.1"),
        ("192.0.2.7", "192.0.2.1", "192.0.2.7"),
        ("10.0.0.1", "2001:db8::1:2", "2001:db8::/64"),
        ("10.0.0.1", "::ffff:192.0.2.1", "192.0.2.1"),
    ],
)
def test_a_wrong_key_counts_against_the_real_caller(proxied, counted, peer, forwarded, holder):
    assert guess(TestClient(proxied, client=(peer, 1)), forwarded) == 401
    assert list(counted) == [holder]


def test_callers_behind_one_proxy_have_an_allowance_each(proxied, counted, monkeypatch):
    monkeypatch.setattr("cfaas.runtime.throttle.BURST", 2)
    proxy = TestClient(proxied, client=("10.0.0.1", 1))
    assert 429 in (guess(proxy, "192.0.2.1") for _ in range(100))
    assert guess(proxy, "192.0.2.2") == 401


def test_no_proxy_is_trusted_by_default(site, counted):
    with httpx.Client(base_url=site, trust_env=False) as client:
        guess(client, "192.0.2.1")
    assert list(counted) == ["127.0.0.1"]


def test_only_listed_origins_may_call_from_a_page(app, proxied, operator):
    client, allowed = TestClient(proxied), "Access-Control-Allow-Origin"
    asks = {"Access-Control-Request-Method": "DELETE", "Origin": PAGE}
    asks |= {"Access-Control-Request-Headers": "authorization, idempotency-key"}
    preflight = client.options("/v1/keys/x", headers=asks)
    assert (preflight.status_code, preflight.headers[allowed]) == (200, PAGE)
    assert "authorization" in preflight.headers["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Credentials" not in preflight.headers
    assert client.get("/v1/usage", headers={"Origin": PAGE}).headers[allowed] == PAGE
    key = {"Authorization": f"Bearer {operator.new_tenant().key}"}
    for caller, origin in [(client, f"{PAGE}.example.org"), (app, PAGE)]:
        ok(reply := caller.get("/v1/usage", headers=key | {"Origin": origin}))
        assert allowed not in reply.headers
