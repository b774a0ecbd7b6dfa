"""Single sign-on, against a real provider."""

import asyncio
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

import cfaas
from cfaas.runtime import provider as providers
from cfaas.runtime.claims import identity_of, roles_of
from cfaas.runtime.throttle import AuthThrottle, SignInThrottle
from cfaas.settings import Settings, load_settings
from tests.services.cli.test_commands import printed, run
from tests.support import shop
from tests.support.api import Api, eventually, ok, refused
from tests.support.identity import AUDIENCE, SECRET, IdentityProvider

CONSOLE = "https://console.example.com/"
ANALYST = {"email": "analyst@example.com", "email_verified": True, "groups": ["analysts"]}


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    running = IdentityProvider(tmp_path_factory.mktemp("provider"), CONSOLE)
    running.set_account("analyst", **ANALYST)
    yield running
    running.stop()


@pytest.fixture
def configure(service, provider, monkeypatch):
    """Turns single sign-on on. In each of `tenants`, analysts view and leads are admins."""
    monkeypatch.setattr(service, "auth_throttle", AuthThrottle(service.settings.admin_key))
    monkeypatch.setattr(service, "sign_in_throttle", SignInThrottle())

    def turn_on(*tenants, **settings):
        grants = [
            {"value": group, "tenant": tenant.tenant_id, "role": role}
            for tenant in tenants
            for group, role in [("leads", "admin"), ("analysts", "viewer")]
        ]
        given = provider.settings(oidc_grants=grants, **settings)
        monkeypatch.setattr(service, "provider", providers.Provider(given))

    return turn_on


@pytest.fixture
def team(operator, configure):
    configure(tenant := operator.new_tenant())
    return tenant


def code_for(app, provider, account="analyst"):
    start = ok(app.get("/auth/start", params={"redirect_uri": CONSOLE}))
    returned = provider.authorize(start["url"], account)
    assert returned["state"] == start["state"]
    return {"code": returned["code"], "verifier": start["verifier"], "redirect_uri": CONSOLE}


def sign_in(app, provider, account="analyst"):
    (session,) = ok(app.post("/auth/sessions", json=code_for(app, provider, account)))["sessions"]
    return Api(app, session["api_key"])


def usage(app, token, headers=None):
    return Api(app, token).call("GET", "/v1/usage", headers=headers)


def test_it_is_off_unless_configured(app):
    assert ok(app.get("/auth")) == {"sso": False}
    refused(app.get("/auth/start", params={"redirect_uri": CONSOLE}), 404, "sso_off")


@pytest.mark.parametrize(
    "client", [{}, {"oidc_client_id": "private", "oidc_client_secret": SECRET}]
)
def test_a_person_signs_in_asks_and_is_named_in_the_trail(app, provider, configure, tenant, client):
    configure(tenant, **client)
    assert ok(app.get("/auth")) == {"sso": True}
    reply = app.post("/auth/sessions", json=code_for(app, provider))
    assert reply.headers["Cache-Control"] == "no-store"
    (session,) = ok(reply)["sessions"]
    assert (session["tenant"], session["role"]) == (tenant.tenant_id, "viewer")
    analyst = Api(app, session["api_key"])
    assert analyst.ask()["delta"] < 0
    refused(analyst.call("PUT", "/v1/contexts/new", shop.SPEC), 403)
    assert analyst.get("/v1/usage")["person"] == ANALYST["email"]
    ok(analyst.call("DELETE", "/v1/session"))
    refused(analyst.post(shop.question()), 401)

    entries = tenant.get("/v1/audit", person="Analyst@example.com", order="oldest")["items"]
    kinds = "person.joined person.signed_in counterfactual refusal person.signed_out"
    assert [entry["kind"] for entry in entries] == kinds.split()
    (person,) = tenant.get("/v1/people")["items"]
    assert {(one["key_id"], one["person"]) for one in entries} == {(person["id"], person["name"])}
    assert [key["name"] for key in tenant.get("/v1/keys")["items"]] == ["first key"]


def test_a_code_works_once_and_only_with_its_verifier(app, provider, team):
    first, second = code_for(app, provider), code_for(app, provider)
    refused(app.post("/auth/sessions", json=first | {"verifier": second["verifier"]}), 401)
    ok(app.post("/auth/sessions", json=second))
    assert "invalid_grant" in refused(app.post("/auth/sessions", json=second), 401)["detail"]
    refused(app.post("/auth/sessions", json={"code": "x"}), 422)


def test_an_id_token_of_another_nonce_is_refused(app, provider, team):
    start = ok(app.get("/auth/start", params={"redirect_uri": CONSOLE}))
    code = provider.authorize(start["url"].replace("nonce=", "nonce=x"), "analyst")["code"]
    given = {"code": code, "verifier": start["verifier"], "redirect_uri": CONSOLE}
    assert "another sign-in" in refused(app.post("/auth/sessions", json=given), 401)["detail"]


def test_a_person_without_a_role_leaves_nothing(app, provider, team):
    provider.set_account("visitor", groups=["visitors"])
    refused(app.post("/auth/sessions", json=code_for(app, provider, "visitor")), 403, "no_role")
    assert team.get("/v1/people")["items"] == []


def test_a_person_stays_one_person_when_their_name_and_role_change(app, provider, team):
    provider.set_account("moved", **ANALYST)
    before = sign_in(app, provider, "moved")
    provider.set_account("moved", name="New name", groups=["analysts", "leads"])
    after = sign_in(app, provider, "moved")
    assert [api.get("/v1/usage")["role"] for api in (before, after)] == ["viewer", "admin"]
    (person,) = team.get("/v1/people")["items"]
    assert person["name"] == "New name"
    refused(team.call("DELETE", f"/v1/keys/{person['id']}"), 404)
    refused(usage(app, person["id"]), 401)
    (key,) = team.get("/v1/keys")["items"]
    refused(after.call("DELETE", f"/v1/keys/{key['id']}"), 409, "last_admin_key")


def test_sessions_end(app, service, provider, configure, signed_in, monkeypatch):
    configure(signed_in)
    one, two, three = (sign_in(app, provider) for _ in range(3))
    ok(one.call("DELETE", "/v1/session"))
    assert two.get("/v1/usage")["session"]
    (person,) = printed("people", "list")
    run("people", "sign-out", person["id"])
    for ended in (one, two, three):
        refused(usage(app, ended.key), 401)
    refused(signed_in.call("DELETE", "/v1/session"), 409, "not_a_session")

    lasting = sign_in(app, provider)
    configure(signed_in, oidc_session_hours=1e-9)
    assert "expired" in refused(usage(app, sign_in(app, provider).key), 401)["detail"]
    ok(usage(app, lasting.key))
    monkeypatch.setattr(service, "provider", None)
    refused(usage(app, lasting.key), 401)


def test_a_programs_access_token_is_a_bearer(app, provider, configure, tenant):
    configure(oidc_audience=AUDIENCE, oidc_tenant_claim="tenants")
    claims = {"tenants": [tenant.tenant_id, "ten_0"], "roles": ["editor", "other"]}
    provider.set_account("program", **claims)
    program = Api(app, provider.access_token())
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: program.ask()["delta"] < 0, range(4)))
    refused(program.call("GET", "/v1/audit"), 403)
    kinds = [entry["kind"] for entry in tenant.get("/v1/audit", person="program")["items"]]
    assert kinds == ["refusal", *["counterfactual"] * 4, "person.joined"]
    refused(usage(app, provider.token(**claims)), 401)  # An ID token has another audience.


def test_a_token_of_several_tenants_names_one(
    app, site, operator, provider, configure, monkeypatch
):
    first, second, other = (operator.new_tenant() for _ in range(3))
    configure(first, second)
    token = provider.token(**ANALYST)
    assert second.tenant_id in refused(usage(app, token), 403, "tenant_needed")["detail"]
    refused(usage(app, token, {"Cfaas-Tenant": other.tenant_id}), 403, "no_role")
    refused(usage(app, first.key, {"Cfaas-Tenant": second.tenant_id}), 403)
    monkeypatch.setenv("CFAAS_TENANT", second.tenant_id)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with cfaas.Client(site, token) as client:
        assert client.usage().tenant == second.tenant_id
    sessions = ok(app.post("/auth/sessions", json=code_for(app, provider)))["sessions"]
    reached = [ok(usage(app, session["api_key"]))["tenant"] for session in sessions]
    assert reached == [first.tenant_id, second.tenant_id]


def test_only_a_sound_token_is_accepted(app, provider, team):
    ok(usage(app, provider.token(**ANALYST)))
    for fault in [
        {"exp": time.time() - 60},
        {"exp": None},
        {"nbf": time.time() + 600},
        {"aud": "another"},
        {"aud": None},
        {"iss": provider.issuer[:-1]},
        {"iss": None},
        {"sub": None},
        {"sub": ""},
        {"sub": 7},
        {"algorithm": "none"},
        {"algorithm": "HS256", "key": "k" * 32},
        {"key": rsa.generate_private_key(65537, 2048)},
        {"padding": "x" * 2**15},
    ]:
        refused(usage(app, provider.token(**ANALYST | fault)), 401, "unauthorized")
    for text in ("a.b.c", "..", "e30.e30.", "W10.W10.AA"):
        refused(usage(app, text), 401, "unauthorized")


def test_callers_cannot_make_the_service_flood_the_provider(app, provider, team, monkeypatch):
    monkeypatch.setattr(providers, "PAUSE_SECONDS", 3600)
    monkeypatch.setattr("cfaas.runtime.throttle.BURST", 5)
    fetched, redeemed = provider.calls("GET /jwks"), provider.calls("POST /token")
    tokens = [provider.token(key_id=f"unknown {number}") for number in range(30)]
    given = {"code": "made up", "verifier": "v" * 43, "redirect_uri": CONSOLE}
    with ThreadPoolExecutor(8) as pool:
        bearers = list(pool.map(lambda token: usage(app, token).status_code, tokens))
        codes = [
            r.status_code
            for r in pool.map(lambda _: app.post("/auth/sessions", json=given), tokens)
        ]
    assert set(bearers) == set(codes) == {401, 429}
    ok(usage(app, provider.token(**ANALYST)))
    assert provider.calls("GET /jwks") == fetched + 1
    assert provider.calls("POST /token") == redeemed + codes.count(401)


def test_keys_outlast_an_outage_and_follow_a_rotation(app, provider, team, monkeypatch):
    old = provider.token(**ANALYST)
    ok(usage(app, old))
    monkeypatch.setattr(providers, "PAUSE_SECONDS", 0)
    provider.stop()
    try:
        with monkeypatch.context() as later:
            later.setattr(providers, "FRESH_SECONDS", 0)
            ok(usage(app, old))
            later.setattr(providers, "USABLE_SECONDS", 0)
            refused(usage(app, old), 503, "provider_unavailable")
            ok(usage(app, team.key))
    finally:
        provider.start()
    ok(usage(app, provider.token(**ANALYST)))
    refused(usage(app, old), 401)


def test_a_withdrawn_key_is_dropped_without_a_new_one_being_seen(app, provider, team, monkeypatch):
    ok(usage(app, old := provider.token(**ANALYST)))
    provider.stop()
    provider.start()
    ok(usage(app, old))
    for name in ("FRESH_SECONDS", "PAUSE_SECONDS"):
        monkeypatch.setattr(providers, name, 0)
    eventually(lambda: usage(app, old).status_code == 401)


def test_a_silent_provider_holds_up_no_other_request(app, provider, team, configure, monkeypatch):
    monkeypatch.setattr(providers, "TIMEOUT_SECONDS", 600)
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        configure(team, oidc_issuer=f"http://127.0.0.1:{silent.getsockname()[1]}")
        waiting = pool.submit(usage, app, provider.token(**ANALYST))
        with silent.accept()[0]:
            ok(usage(app, team.key))
            assert not waiting.done()
        refused(waiting.result(), 503, "provider_unavailable")


def test_an_issuer_that_is_misspelt_is_named_in_the_log(provider, monkeypatch):
    logged = []
    monkeypatch.setattr(providers.log, "warning", lambda _, fault: logged.append(str(fault)))
    misspelt = providers.Provider(provider.settings(oidc_issuer=f"{provider.issuer}/"))
    with pytest.raises(cfaas.Unavailable):
        asyncio.run(misspelt.claims(provider.token()))
    assert logged == [f"CFAAS_OIDC_ISSUER must be exactly {provider.issuer}"]


@pytest.mark.parametrize(
    ("claim", "claims", "granted"),
    [
        ("realm.roles", {"realm": {"roles": ["a@b"]}}, True),
        ("https://example.com/groups", {"https://example.com/groups": "a@b"}, True),
        ("groups", {"groups": "a@b and more"}, False),
        ("groups", {"groups": {"a@b": False}}, False),
        ("email", {"email": "a@b", "email_verified": True}, True),
        ("email", {"email": "a@b", "email_verified": "false"}, False),
        ("email", {"email": "a@b"}, False),
    ],
)
def test_a_grant_needs_its_exact_value(claim, claims, granted):
    grant = {"claim": claim, "value": "a@b", "tenant": "ten_1", "role": "editor"}
    roles = roles_of(claims | {"tenants": "ten_2", "roles": "admin"}, Settings(oidc_grants=[grant]))
    assert roles == ({"ten_1": "editor"} if granted else {})


def test_a_name_is_verified_printable_and_short():
    claims = {"iss": "i", "sub": "s", "email": "a@b", "name": "a\0\ud800" + "b" * 300}
    assert identity_of(claims, Settings()).name == "a  " + "b" * 197


def test_settings_are_read_from_variables(monkeypatch):
    grants = [{"claim": "hd", "value": "example.com", "tenant": "ten_1", "role": "viewer"}]
    monkeypatch.setenv("CFAAS_OIDC_GRANTS", json.dumps(grants))
    monkeypatch.setenv("CFAAS_OIDC_SCOPES", "email groups")
    monkeypatch.setenv("CFAAS_TRUSTED_PROXIES", "10.0.0.0/8, ::1")
    read = load_settings().model_dump()
    assert (read["oidc_grants"], read["oidc_scopes"]) == (grants, ["email", "groups"])
    assert read["trusted_proxies"] == ["10.0.0.0/8", "::1/128"]


@pytest.mark.parametrize(
    ("name", "value", "blamed"),
    [
        ("oidc_issuer", "http://example.com", "oidc_issuer"),
        ("oidc_issuer", "https://example.com", "oidc_client_id"),
        ("oidc_client_id", "cfaas", "oidc_client_id"),
        ("oidc_grants", "[{", "oidc_grants"),
        ("oidc_grants", '[{"value": "a", "tenant": "a name", "role": "admin"}]', "oidc_grants"),
        ("trusted_proxies", "10.0.0.0/33", "trusted_proxies"),
        ("trusted_proxies", "*", "trusted_proxies"),
        ("cors_origins", "https://example.com/", "cors_origins"),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, blamed):
    monkeypatch.setenv(f"CFAAS_{name.upper()}", value)
    with pytest.raises(cfaas.InvalidInput, match=blamed):
        load_settings()
