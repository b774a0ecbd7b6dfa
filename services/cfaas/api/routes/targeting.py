"""Effects by row, and policies."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import IO, Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request, Response

from cfaas.api.billing import BilledCall, json_response, paid, receipt_headers
from cfaas.api.callers import CurrentService, Editor
from cfaas.api.inputs import document, form_parts, is_form
from cfaas.api.openapi import FILE, form_of
from cfaas.api.problems import as_refusal
from cfaas.runtime.lookup import find_context
from cfaas.schemas.targeting import (
    LARGEST_PAGE,
    PAGE,
    Cursor,
    Effects,
    EffectsReply,
    Policy,
    PolicyReply,
    Started,
)
from cfaas.usecases import scores, targeting
from cfaas.usecases.billing import Reply

router = APIRouter(prefix="/v1", tags=["searches"])

JOB_SECONDS = 600
_WRITERS = {"text/csv": scores.as_csv, "application/vnd.apache.parquet": scores.as_parquet}
_FILES: dict[int | str, dict[str, Any]] = {
    200: {"content": {kind: {"schema": FILE} for kind in _WRITERS}}
}
_Accept = Annotated[str, Header(include_in_schema=False)]


async def _rows_file(
    request: Request, caller: Editor, service: CurrentService
) -> AsyncIterator[IO[bytes] | None]:
    """A form's `request` then stands for the body."""
    if not is_form(request):
        yield None
        return
    async with form_parts(request, caller, service, "rows", "request") as (rows, body):
        request.state.body = body or b""
        yield rows


@router.post(
    "/effects",
    response_model=EffectsReply,
    responses=_FILES | {202: {"model": Started}},
    openapi_extra={"requestBody": {"content": form_of("rows", "request")}},
)
async def score(
    file: Annotated[IO[bytes] | None, Depends(_rows_file, scope="function")],
    call: BilledCall,
    asked: Annotated[Effects, document(Effects)],
    accept: _Accept = "",
    prefer: Annotated[str, Header(description="`respond-async` makes it a job.")] = "",
) -> Response:
    """The expected effect for each row or group. `Accept` chooses JSON, CSV or Parquet."""
    service, caller = call.service, call.caller
    rows = await targeting.read_rows(call, asked, file) if file else None
    if "respond-async" in prefer.lower():
        context = await asyncio.to_thread(find_context, caller.store, asked.business_context)

        async def work() -> str:
            return str((await targeting.score(call, asked, rows, True, JOB_SECONDS)).reply["id"])

        job = await service.attendant.start(caller, context.id, "effects", work, as_refusal)
        headers = {"Location": f"/v1/jobs/{job}", "Preference-Applied": "respond-async"}
        return json_response({"job": job}, headers, 202)
    kind = _file_type(accept)
    receipt = await targeting.score(call, asked, rows, kind is not None)
    if kind is None and "file" not in receipt.reply:
        return paid(receipt)
    write = partial(_written, receipt.reply, kind, None, PAGE, receipt_headers(receipt))
    return await asyncio.to_thread(write)


@router.get("/effects/{scores_id}", response_model=EffectsReply, responses=_FILES)
async def get_effects(
    caller: Editor,
    service: CurrentService,
    scores_id: str,
    cursor: Cursor | None = None,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = PAGE,
    accept: _Accept = "",
) -> Response:
    """Effects that were worked out before: a page of JSON, or the whole file. It costs nothing."""
    return await service.errand(
        caller,
        lambda: _written(scores.stored(caller, scores_id), _file_type(accept), cursor, limit, {}),
    )


@router.post("/policies", response_model=PolicyReply)
async def find_policy(call: BilledCall, asked: Annotated[Policy, document(Policy)]) -> Response:
    """A short rule for who gets which option, and its gain on rows that did not choose it."""
    return paid(await targeting.find_policy(call, asked))


def _file_type(accept: str) -> str | None:
    """The first that is listed. None for JSON."""
    for listed in (part.partition(";")[0].strip().lower() for part in accept.split(",")):
        if listed.endswith(("csv", "parquet", "json")):
            return next((kind for kind in _WRITERS if kind.endswith(listed[-3:])), None)
    return None


def _written(
    reply: Reply, kind: str | None, cursor: str | None, limit: int, headers: dict[str, str]
) -> Response:
    if kind is None:
        return json_response(scores.page_of(reply, cursor, limit), headers)
    headers |= {"Content-Location": f"/v1/effects/{reply['id']}"}
    named = {"Warning-Codes": ", ".join(dict.fromkeys(one["code"] for one in reply["warnings"]))}
    named["Next-Cursor"] = reply["next_cursor"]
    headers |= {name: its for name, its in named.items() if its}
    return Response(_WRITERS[kind](scores.table_of(reply)), headers=headers, media_type=kind)
