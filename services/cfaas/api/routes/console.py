"""The console's files, and the example tables that it offers. They need no key."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, Request, Response

from cfaas.errors import NotFound
from cfaas.messages import say

PACKAGE = Path(__file__).parents[2]
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
# Not `mimetypes`, whose answers depend on the machine: a module with the wrong type does not run.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".csv": "text/csv",
    ".json": "application/json",
}

router = APIRouter(include_in_schema=False)


@cache
def _served() -> dict[str, Path]:
    """Every file that may be asked for, so that no request's path reaches the disk."""
    return {
        prefix + file.relative_to(PACKAGE / folder).as_posix(): file
        for folder, prefix in [("console", ""), ("examples", "examples/")]
        for file in (PACKAGE / folder).rglob("*")
        if file.suffix in _TYPES
    }


@router.get("/")
def console(request: Request) -> Response:
    return console_file(request, "index.html")


@router.get("/console/{name:path}")
def console_file(request: Request, name: str) -> Response:
    if (file := _served().get(name)) is None:
        raise NotFound(say("The console has no such file. It starts at /."))
    content = file.read_bytes()
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[file.suffix])
