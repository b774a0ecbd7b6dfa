"""What routes that cost credits share: the idempotency key, and the bucket in their headers."""

import asyncio
import math
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header, Request, Response
from pydantic_core import to_json

from cfaas.api.callers import Viewer, service_of
from cfaas.api.inputs import read_body
from cfaas.usecases.billing import Call, Receipt, Reply
from cfaas_budget import Plan

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="A retry with the same key gets the first reply, and is charged once.",
    ),
]


async def _call(
    request: Request, caller: Viewer, key: IdempotencyKey = None
) -> AsyncIterator[Call]:
    """A caller who hangs up ends the work, and is not charged."""
    call = Call(await service_of(request), caller, await read_body(request), key or None)
    request.state.call, serving = call, asyncio.current_task()
    assert serving is not None
    hang_up = asyncio.ensure_future(request.receive())
    hang_up.add_done_callback(lambda _: hang_up.cancelled() or serving.cancel())
    try:
        yield call
    finally:
        hang_up.cancel()


BilledCall = Annotated[Call, Depends(_call, scope="function")]


def paid(receipt: Receipt) -> Response:
    return json_response(receipt.reply, receipt_headers(receipt))


def receipt_headers(receipt: Receipt) -> dict[str, str]:
    headers = rate_limit(receipt.plan, receipt.reply["credits"]["remaining"])
    if receipt.replayed:
        headers["Idempotent-Replayed"] = "true"
    return headers


def json_response(
    reply: Reply, headers: dict[str, str] | None = None, status: int = 200
) -> Response:
    """As it was recorded, which an earlier release's schema may have shaped."""
    body = to_json(reply, inf_nan_mode="null")
    return Response(body, status, headers, media_type="application/json")


def rate_limit(plan: Plan, balance: int) -> dict[str, str]:
    """The bucket's size and balance. If it refills, `w` is the seconds to fill it from empty, and
    `t` the most seconds until it holds another credit.
    """
    policy, state = f'"credits";q={plan.credits}', f'"credits";r={balance}'
    if window := plan.seconds_until(0, plan.credits):
        policy += f";w={math.ceil(window)}"
        state += f";t={math.ceil(plan.seconds_until(balance, balance + 1) or 0)}"
    return {"RateLimit-Policy": policy, "RateLimit": state}
