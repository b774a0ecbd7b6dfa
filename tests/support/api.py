"""A key's view of a service, in process or over a socket."""

import json
import time
from dataclasses import dataclass

import httpx

from tests.support import shop

ADMIN_KEY = "the-operator's-key"


def ok(reply):
    assert reply.is_success, reply.text
    if reply.headers.get("content-type") == "application/zip":
        return {"bytes": reply.content}
    return reply.json() if reply.content else None


def refused(reply, status, code=None):
    """The body of a well-formed problem reply."""
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    problem = reply.json()
    assert problem["status"] == status
    assert problem["detail"]
    assert int(problem["trace_id"], 16)
    assert code in (None, problem["code"]), problem
    assert (status == 422) == bool(problem.get("errors"))
    return problem


def eventually(check, seconds=120, pause=0.02):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(pause)
    return result


@dataclass
class Api:
    http: httpx.Client
    key: str
    tenant_id: str | None = None

    def call(self, method, path, body=None, headers=None, **params):
        """Bytes are sent as they are, and anything else as JSON."""
        sent = {"content": body} if isinstance(body, bytes) else {"json": body}
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        return self.http.request(method, path, headers=headers, params=params, **sent)

    def get(self, path, **params):
        return ok(self.call("GET", path, **params))

    def new_tenant(self, **plan):
        """By default its deadline is so long that no answer degrades."""
        body = {"name": "test", "plan": {"deadline_ms": 60_000, **plan}}
        tenant = ok(self.call("POST", "/v1/tenants", body))
        return Api(self.http, tenant["api_key"], tenant["id"])

    def change_plan(self, tenant, **plan):
        return ok(self.call("PATCH", f"/v1/tenants/{tenant.tenant_id}", {"plan": plan}))

    def new_key(self, role):
        key = ok(self.call("POST", "/v1/keys", {"name": role, "role": role}))
        return Api(self.http, key["api_key"], self.tenant_id)

    def wait(self, job_id):
        """The job, once it has ended."""
        path = f"/v1/jobs/{job_id}"
        return eventually(lambda: (job := self.get(path))["finished_at"] and job, 600)

    def finish(self, reply):
        """The reply's body, once the job that it started is done."""
        if (body := ok(reply)).get("job"):
            job = self.wait(body["job"])
            assert job["state"] == "done", job
        return body

    def upload(self, table, name="shop", method="PUT", **query):
        headers = {"Content-Type": "text/csv"}
        return self.call(method, f"/v1/contexts/{name}/data", table, headers, **query)

    def upload_form(self, spec, table, name="shop", headers=None):
        headers = {"Authorization": f"Bearer {self.key}", **(headers or {})}
        parts = {"spec": json.dumps(spec).encode(), "table": table}
        return self.http.put(f"/v1/contexts/{name}/data", files=parts, headers=headers)

    def load(self, name="shop", spec=shop.SPEC, table=None):
        self.finish(self.call("PUT", f"/v1/contexts/{name}", spec))
        self.finish(self.upload(table or shop.table(), name))
        return self

    def post(self, question, idempotency_key=None):
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else {}
        return self.call("POST", "/v1/counterfactuals", question, headers)

    def ask(self, **fields):
        return ok(self.post(shop.question(**fields)))
