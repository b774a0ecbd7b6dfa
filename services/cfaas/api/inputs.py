"""What routes take from a request: names, headers, and a body that is bounded in size and time."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from tempfile import TemporaryFile
from typing import IO, Annotated, Any

from fastapi import Depends, Header, Path, Query, Request
from pydantic import BaseModel
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from cfaas.api.callers import CurrentService, Editor, service_of
from cfaas.errors import InvalidInput, TooLarge, TooSlow
from cfaas.messages import say
from cfaas.runtime.access import Caller
from cfaas.runtime.service import Service
from cfaas.schemas.pages import Paging
from cfaas.schemas.parsing import MAX_DOCUMENT_BYTES, parse_json
from cfaas.tables import MAX_BYTES
from cfaas.usecases.contexts import Upload, context_to_change

STALL_SECONDS = 20
SLOWEST_BYTES_A_SECOND = 10_000
SMALL_BYTES = 4096
"""A larger document is parsed in its tenant's turn, off the event loop."""

ContextName = Annotated[str, Path(max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")]
IfMatch = Annotated[str | None, Header(description="Write only if this is still the `ETag`.")]
IfNoneMatch = Annotated[str | None, Header(description="`*`: write only if there is none yet.")]
PageWanted = Annotated[Paging, Query()]


async def _chunks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    size, started = int(request.headers.get("content-length", 0)), time.monotonic()
    received, stream = 0, request.stream()
    while max(size, received) <= limit:
        earned = started + received / SLOWEST_BYTES_A_SECOND - time.monotonic()
        try:
            async with asyncio.timeout(STALL_SECONDS + min(earned, 0)):
                chunk = await anext(stream)
        except StopAsyncIteration:
            return
        except TimeoutError:
            raise TooSlow(say("The body stalled, or came at under 10 KB a second.")) from None
        received += len(chunk)
        yield chunk
    raise TooLarge(
        say("The body is over this route's limit of {limit:,} MiB.", limit=limit // 2**20)
    )


async def read_body(request: Request) -> bytes:
    if not hasattr(request.state, "body"):
        chunks = [chunk async for chunk in _chunks(request, MAX_DOCUMENT_BYTES)]
        request.state.body = b"".join(chunks)
    body: bytes = request.state.body
    return body


@dataclass(frozen=True)
class DocumentReader:
    schema: type[BaseModel]

    async def __call__(self, request: Request) -> BaseModel:
        body, who = await read_body(request), request.state.who
        parse = partial(parse_json, self.schema, body)
        if len(body) <= SMALL_BYTES or not isinstance(who, Caller):
            return parse()
        return await (await service_of(request)).calculate(who, parse)


def document(schema: type[BaseModel]) -> Any:
    """A body of JSON. FastAPI's own reader would parse it before the key is checked."""
    return Depends(DocumentReader(schema))


async def _spooled(
    request: Request, caller: Editor, service: CurrentService
) -> AsyncIterator[IO[bytes]]:
    with service.uploads.place(caller.store.id), TemporaryFile() as file:
        async for chunk in _chunks(request, MAX_BYTES):
            file.write(chunk)
        yield file


async def _upload(
    request: Request,
    caller: Editor,
    service: CurrentService,
    name: ContextName,
    if_match: IfMatch = None,
) -> AsyncIterator[Upload]:
    may_create = is_form(request)
    await asyncio.to_thread(context_to_change, caller.store, name, if_match, may_create=may_create)
    if is_form(request):
        async with form_parts(request, caller, service, "table", "spec") as parts:
            yield Upload(*parts)
    else:
        async with asynccontextmanager(_spooled)(request, caller, service) as table:
            yield Upload(table)


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@asynccontextmanager
async def form_parts(
    request: Request, caller: Caller, service: Service, file: str, text: str
) -> AsyncIterator[tuple[IO[bytes], bytes | None]]:
    """The part named `file`, and the document named `text` if there is one."""
    parser = MultiPartParser(
        request.headers, _chunks(request, MAX_BYTES), max_files=2, max_fields=2
    )
    with service.uploads.place(caller.store.id):
        try:
            form = await parser.parse()
        except (MultiPartException, ValueError) as fault:
            raise InvalidInput(say("The form cannot be read: {fault}", fault=fault)) from None
        try:
            yield _parts(form, file, text)
        finally:
            await form.close()


def _parts(form: FormData, file: str, text: str) -> tuple[IO[bytes], bytes | None]:
    if sorted(name for name, _ in form.multi_items()) not in ([file], sorted([file, text])):
        detail = say(
            "A form has a part named '{file}', and may have one named '{text}'.",
            file=file,
            text=text,
        )
        raise InvalidInput(detail)
    files = {
        name: BytesIO(part.encode()) if isinstance(part, str) else part.file
        for name, part in form.items()
    }
    document = files[text].read(MAX_DOCUMENT_BYTES + 1) if text in files else None
    if document and len(document) > MAX_DOCUMENT_BYTES:
        raise TooLarge(say("The part '{text}' is over the limit of 1 MiB.", text=text))
    return files[file], document


Body = Annotated[bytes, Depends(read_body)]
TableFile = Annotated[IO[bytes], Depends(_spooled, scope="function")]
TableUpload = Annotated[Upload, Depends(_upload, scope="function")]
