"""Routes that cost credits: idempotent, with the state of the bucket in their headers."""

import math
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from cfaas.api.front import LeanRoute
from cfaas.api.inputs import BEARER, address_of, read_body, secret_of, service_of
from cfaas.api.openapi import document_body
from cfaas.api.problems import problem_response
from cfaas.errors import InvalidInput
from cfaas.usecases.billing import Billed, Call, Exhausted, reply_of
from cfaas_budget import Plan

MAX_KEY_LENGTH = 255

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the first reply, and is charged once.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}


def add_billed_route(
    router: APIRouter, path: str, use_case: Billed[Any], reply: type[BaseModel], *, name: str
) -> None:
    async def endpoint(request: Request) -> Response:
        call = Call(secret_of(request), await read_body(request), _idempotency_key(request))
        service = await service_of(request)
        try:
            with service.auth_throttle.attempt(address_of(request), call.secret):
                receipt = await use_case(service, call)
        except Exhausted as refusal:
            response = problem_response(refusal)
            response.headers.update(rate_limit(refusal.plan, refusal.balance))
            return response
        headers = rate_limit(receipt.plan, receipt.record.header.remaining)
        if receipt.replayed:
            headers["Idempotent-Replayed"] = "true"
        return Response(reply_of(receipt.record), headers=headers, media_type="application/json")

    router.add_api_route(
        path,
        endpoint,
        methods=["POST"],
        name=name,
        description=use_case.schema.__doc__,
        response_model=reply,
        dependencies=[BEARER],
        openapi_extra=document_body(use_case.schema) | {"parameters": [_IDEMPOTENCY_KEY]},
        route_class_override=LeanRoute,
    )


def rate_limit(plan: Plan, balance: int) -> dict[str, str]:
    """The bucket's size and balance. `w` and `t` are the seconds to fill it, if it refills."""
    policy, state = f'"credits";q={plan.credits}', f'"credits";r={balance}'
    if window := plan.seconds_until(0, plan.credits):
        policy += f";w={math.ceil(window)}"
        state += f";t={math.ceil(plan.seconds_until(balance, plan.credits) or 0)}"
    return {"RateLimit-Policy": policy, "RateLimit": state}


def _idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key and len(key) > MAX_KEY_LENGTH:
        raise InvalidInput(f"An Idempotency-Key has at most {MAX_KEY_LENGTH} characters.")
    return key or None
