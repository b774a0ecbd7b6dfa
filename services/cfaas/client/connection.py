"""Requests to a server: keys, typed errors, and retries that never do anything twice."""

import math
import os
import random
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from typing import Any, NamedTuple, Self
from urllib.parse import quote

import httpx
from pydantic_core import to_json

from cfaas.client.loopback import direct_to_loopback
from cfaas.errors import CfaasError, InvalidInput, Throttled, Unauthorized, Unavailable
from cfaas.schemas.problem import STATUSES, Problem

DEFAULT_URL = "http://127.0.0.1:8000"
CSV, PARQUET = "text/csv", "application/vnd.apache.parquet"
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 30

_KINDS = {status: kind for kind, status in STATUSES.items()} | {502: Unavailable, 504: Unavailable}
# Ray's HAProxy turns its own 502, 503 and 504 into a plain 500. The service's 500 is a problem.
_PROXY_KINDS = _KINDS | {500: Unavailable}
_NOTHING_DONE = {"overloaded", "credits_exhausted", "unreachable"}


class Form(NamedTuple):
    """A `multipart/form-data` body."""

    parts: dict[str, bytes]


class Lines(NamedTuple):
    """An `application/x-ndjson` body. Its key keeps a retry from storing it twice."""

    data: bytes
    key: str


class Connection:
    """`url` and `key` default to `CFAAS_URL` and `CFAAS_KEY`.

    `timeout` is in seconds, for each attempt. `transport` is httpx's, for a proxy or certificates.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 300,
        retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or os.environ.get("CFAAS_URL") or DEFAULT_URL
        key = (key or os.environ.get("CFAAS_KEY", "")).strip()
        if not (key and key.isascii() and key.isprintable()):
            raise Unauthorized("An API key is needed. Set CFAAS_KEY to one.")
        self._retries = retries
        self._http = httpx.Client(
            base_url=_address(url),
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(timeout, connect=10),
            transport=transport,
            mounts=direct_to_loopback(url),
        )
        if tenant := os.environ.get("CFAAS_TENANT"):  # For a token that has several.
            self._http.headers["Cfaas-Tenant"] = tenant

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """The JSON reply of any route. A body of bytes is sent as it is, and any other as JSON."""
        reply = self.download(method, path, "application/json", body, **query)
        try:
            return reply.json() if reply.content else None
        except ValueError:
            raise self._foreign(reply) from None

    def download(
        self,
        method: str,
        path: str,
        accept: str,
        body: Any = None,
        is_charged: bool = False,
        /,
        **query: Any,
    ) -> httpx.Response:
        """The whole reply, in the media type `accept`. A retry is never charged twice."""
        headers, sent = {"Accept": accept}, dict[str, Any](content=body)
        if isinstance(body, Form):
            sent = {"files": body.parts}
        elif isinstance(body, Lines):
            sent["content"] = body.data
            headers |= {"Content-Type": "application/x-ndjson", "Idempotency-Key": body.key}
        elif body is not None and not isinstance(body, bytes):
            sent["content"], headers["Content-Type"] = as_json(body), "application/json"
        # A request that names its context is a question, and changes nothing but the balance.
        is_question = isinstance(body, Mapping) and "business_context" in body
        is_question = is_question or (isinstance(body, Form) and "request" in body.parts)
        if is_question or is_charged:
            headers["Idempotency-Key"] = uuid.uuid4().hex
        repeatable = "Idempotency-Key" in headers or method in ("GET", "PUT")
        given = {name: value for name, value in query.items() if value is not None}
        request = self._http.build_request(
            method, path, headers=headers, params=given or None, **sent
        )
        attempts = count()
        while True:
            try:
                return self._send(request)
            except (Throttled, Unavailable) as error:
                attempt = next(attempts)
                pause = _pause(error, attempt)
                safe = repeatable or error.code in _NOTHING_DONE
                if pause is None or not safe or attempt >= self._retries:
                    raise
                time.sleep(pause)

    def items(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, fetched a page at a time."""
        page = self.request("GET", path, **query)
        yield from page["items"]
        while page["next_cursor"]:
            page = self.request("GET", path, **query, cursor=page["next_cursor"])
            yield from page["items"]

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        """The server's address, without any password."""
        return str(self._server).rstrip("/")

    @property
    def _server(self) -> httpx.URL:
        return self._http.base_url.copy_with(userinfo=b"")

    def _foreign(self, reply: httpx.Response) -> CfaasError:
        if reply.next_request:
            # Never followed, since the key and the table would go wherever it points.
            target = reply.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
            detail = f"{self._server} redirects to {target}. Give the server's own address."
            return CfaasError(detail, code="foreign_reply", location=str(target))
        detail = f"{self._server} replied {reply.status_code}, but not as cfaas does."
        kind = _PROXY_KINDS.get(reply.status_code, CfaasError)
        return kind(detail, code="foreign_reply", **_retry_after(reply))

    def _send(self, request: httpx.Request) -> httpx.Response:
        server = self._server
        try:
            reply = self._http.send(request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            detail = f"No server answers at {server} ({error}). Check CFAAS_URL, or start one."
            raise Unavailable(detail, code="unreachable") from error
        except httpx.TransportError as error:
            detail = f"The reply from {server} was lost ({error!r}). The request may have run."
            raise Unavailable(detail, code="reply_lost") from error
        if reply.is_success:
            return reply
        try:
            problem = Problem.model_validate_json(reply.content)
        except ValueError:
            raise self._foreign(reply) from None
        kind = _KINDS.get(reply.status_code, CfaasError)
        refusal = kind(problem.detail, code=problem.code, **_retry_after(reply))
        refusal.extra |= problem.model_dump(exclude={"code", "detail"}, exclude_none=True)
        refusal.pointer = problem.errors[0].pointer if problem.errors else None
        raise refusal


def context_path(context: str, *parts: str) -> str:
    """A route inside a context, whose name may hold any character but a slash."""
    for name in (context, *parts):
        if not name.strip(".") or "/" in name:
            raise InvalidInput(f"'{name}' cannot be a name: it has a slash, or nothing but dots.")
    return "/".join(["/v1/contexts", *(quote(name, safe="") for name in (context, *parts))])


def _address(url: str) -> str:
    try:
        if (parsed := httpx.URL(url)).scheme in ("http", "https") and parsed.host:
            return url
    except httpx.InvalidURL:
        pass
    raise InvalidInput(f"'{url}' is not a server's address, as {DEFAULT_URL} is.")


def _retry_after(reply: httpx.Response) -> dict[str, Any]:
    """The header as an error's field, in seconds. It may be a date, and is ignored if malformed."""
    text = reply.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        if text.isdecimal():
            return {"retry_after": int(text)}
        then = parsedate_to_datetime(text)
        wait = then.replace(tzinfo=then.tzinfo or UTC) - datetime.now(UTC)
        return {"retry_after": max(math.ceil(wait.total_seconds()), 0)}
    return {}


def _pause(error: CfaasError, attempt: int) -> float | None:
    """Seconds until the next attempt. None if waiting cannot help, or would take too long."""
    asked: float | None = error.extra.get("retry_after")
    if asked is None and error.code == "credits_exhausted":
        return None
    # The jitter keeps clients that were refused together from returning together.
    backoff = min(
        FIRST_PAUSE_SECONDS * 2.0**attempt * random.uniform(1, 1.5), LONGEST_PAUSE_SECONDS
    )
    pause = max(asked or 0, backoff)
    return pause if pause <= LONGEST_PAUSE_SECONDS else None


def as_json(body: Any) -> bytes:
    return to_json(body, fallback=_plain)


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and series, as JSON can hold them."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)
