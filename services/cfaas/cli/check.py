"""`cfaas check`."""

import math
import random
import time
from typing import Annotated, Any

import httpx
import typer

from cfaas.client.loopback import direct_to_loopback
from cfaas.errors import CfaasError, InvalidInput
from cfaas.settings import load_settings

EFFECT = -6
FIT_SECONDS = 240
SPEC = {"variables": {"price": {"role": "lever"}, "units": {"role": "outcome"}}}
QUESTION = {"business_context": "check", "intervention": {"price": {"shift": 1}}}


def check(url: Annotated[str, typer.Argument(help="Such as http://127.0.0.1:8000")]) -> None:
    """Fit a model on a server and check its answers, in a tenant that is then deleted.

    It needs the operator's key, in CFAAS_ADMIN_KEY.
    """
    if (admin_key := load_settings().admin_key) is None:
        raise InvalidInput("Set CFAAS_ADMIN_KEY to the operator's key.")
    operator = _client(url, admin_key.get_secret_value())
    try:
        tenant = {"name": "cfaas check", "plan": {"deadline_ms": 30_000}}
        made = _body(operator.post("/v1/tenants", json=tenant))
        try:
            _fit_and_ask(_client(url, made["api_key"]))
        finally:
            operator.delete(f"/v1/tenants/{made['id']}")
    except (httpx.TransportError, httpx.InvalidURL) as error:
        raise CfaasError(f"Cannot reach {url}: {error}") from None


def _fit_and_ask(http: httpx.Client) -> None:
    _body(http.put("/v1/contexts/check", json=SPEC))
    csv = {"Content-Type": "text/csv"}
    job_id = _body(http.put("/v1/contexts/check/data", content=_table(), headers=csv))["job"]
    limit = time.monotonic() + FIT_SECONDS
    while (job := _body(http.get(f"/v1/jobs/{job_id}")))["state"] != "done":
        if job["state"] == "failed" or time.monotonic() > limit:
            raise CfaasError(f"The fit is {job['state']}. {job['error'] or ''}".strip())
        time.sleep(0.2)
    print("fit: done")
    for method in ("jacobian", "exact"):
        answer = _body(http.post("/v1/counterfactuals", json=QUESTION | {"method": method}))
        found = f"{answer['delta']} by {answer['method']}, trace {answer['trace_id']}"
        if answer["method"] != method or not math.isclose(answer["delta"], EFFECT, rel_tol=0.05):
            raise CfaasError(f"The answer should be about {EFFECT} by {method}, and is {found}.")
        print(f"{method}: right, trace {answer['trace_id']}")


def _table() -> str:
    draw = random.Random(0)
    prices = [draw.uniform(3, 9) for _ in range(100)]
    rows = (f"{price:.2f},{100 + EFFECT * price + draw.gauss(0, 0.3):.2f}" for price in prices)
    return "\n".join(["price,units", *rows])


def _client(url: str, key: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=url, headers=headers, timeout=120, mounts=direct_to_loopback(url))


def _body(reply: httpx.Response) -> Any:
    if not reply.is_success:
        raise CfaasError(f"{reply.request.url.path} gave {reply.status_code}: {reply.text[:500]}")
    return reply.json()
