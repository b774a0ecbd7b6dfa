"""Every error as an RFC 9457 problem."""

import errno
import json
import logging
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cfaas import errors, telemetry
from cfaas.errors import CfaasError
from cfaas.messages import say, translate, worded
from cfaas.schemas.problem import STATUSES
from cfaas_budget import LanesFull
from cfaas_tenants import Missing, Overtaken, QuotaExceeded, Stale, StoreError, StoreUnavailable

REFUSALS = (CfaasError, StoreError, LanesFull, RequestValidationError, ClientDisconnect)

log = logging.getLogger(__name__)


def problem_response(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        detail = say(
            "There is no such route, or not with this method. /openapi.json lists them all."
        )
        return _respond(error.status_code, code, detail, {}, dict(error.headers or {}))
    refusal = as_refusal(error)
    status = next((status for kind, status in STATUSES.items() if isinstance(refusal, kind)), 500)
    extra, headers = dict(refusal.extra), {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status == 422:
        faults = extra.get("errors") or [
            {"pointer": refusal.pointer or "", "detail": refusal.detail}
        ]
        extra["errors"] = [fault | {"detail": translate(fault["detail"])} for fault in faults]
    if (seconds := extra.get("retry_after")) is not None:
        headers["Retry-After"] = str(max(seconds, 1))
    return _respond(status, refusal.code, refusal.detail, extra, headers)


def as_refusal(error: Exception) -> CfaasError:
    match error:
        case CfaasError():
            return error
        case RequestValidationError():
            fault = error.errors()[0]
            return errors.InvalidInput(
                say("The parameter '{name}': {cause}.", name=fault["loc"][-1], cause=fault["msg"])
            )
        case ClientDisconnect():
            return errors.InvalidInput(say("The body was cut short."))
        case Missing():
            return errors.NotFound(worded(error))
        case QuotaExceeded():
            return errors.InvalidInput(worded(error), code="quota_exceeded")
        case Stale() | Overtaken():
            return errors.Conflict(say("It changed while this request ran. Try again."))
        case LanesFull(own=True):
            return errors.Throttled(say("Too many of your requests are waiting."), retry_after=1)
        case LanesFull():
            return errors.Unavailable(say("The service is overloaded. Try again."), retry_after=1)
        case StoreUnavailable() | OSError(errno=errno.ENOSPC | errno.EDQUOT):
            log.error("%s", error)
            detail = say("The store cannot be used just now. Try again.")
            return errors.Unavailable(detail, code="store_unavailable", retry_after=2)
    log.error("A request failed", exc_info=error)
    detail = say("The service met a fault of its own. Give the operator the trace id.")
    return CfaasError(detail, code="internal_error")


def _respond(
    status: int, code: str, detail: str, extra: dict[str, Any], headers: dict[str, str]
) -> Response:
    telemetry.refused(code, status)
    problem = extra | {
        "type": "about:blank",
        "title": HTTPStatus(status).phrase,
        "status": status,
        "code": code,
        "detail": translate(detail),
        "trace_id": telemetry.trace_id(),
    }
    # A detail may quote input that is not valid Unicode.
    body = json.dumps(problem, ensure_ascii=False, default=str).encode(errors="replace")
    return Response(body, status, headers, media_type="application/problem+json")
