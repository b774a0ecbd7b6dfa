"""Describes, for the OpenAPI schema, what routes read for themselves."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel

from cfaas.api.examples import EXAMPLES, STREAMED_ROWS
from cfaas.api.inputs import DocumentReader
from cfaas.schemas.problem import Problem

_COMPONENT = "#/components/schemas/{model}"


def _content(schema: type[BaseModel], *media_types: str) -> dict[str, Any]:
    described = schema.model_json_schema(ref_template=_COMPONENT)
    parts = described.pop("$defs", {}) | {schema.__name__: described}
    reference = {"$ref": _COMPONENT.format(model=schema.__name__)}
    return {media_type: {"schema": reference, "x-parts": parts} for media_type in media_types}


def document_body(schema: type[BaseModel], *other_types: str) -> dict[str, Any]:
    content = _content(schema, "application/json", *other_types)
    content["application/json"]["example"] = EXAMPLES[schema.__name__]
    return {"requestBody": {"required": True, "content": content}}


def describe_documents(router: APIRouter) -> None:
    """Give each route that reads a `document` its body's schema and example."""
    for route in (one for one in router.routes if isinstance(one, APIRoute)):
        for dependency in route.dependant.dependencies:
            if isinstance(dependency.call, DocumentReader):
                others = (route.openapi_extra or {}).get("requestBody", {}).get("content", {})
                body = document_body(dependency.call.schema)
                body["requestBody"]["content"] = others | body["requestBody"]["content"]
                route.openapi_extra = body


def form_of(file: str, text: str) -> dict[str, Any]:
    form = {"type": "object", "properties": {text: FILE, file: FILE}, "required": [file]}
    return {"multipart/form-data": {"schema": form}}


FILE = {"type": "string", "format": "binary"}
_TABLES = {kind: {"schema": FILE} for kind in ("text/csv", "application/octet-stream")}
TABLE_BODY: dict[str, Any] = {"requestBody": {"required": True, "content": _TABLES}}
UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "content": _TABLES | form_of("table", "spec")}
}
_ROWS = {"schema": {"type": "string"}, "example": STREAMED_ROWS}
ROWS_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"application/x-ndjson": _ROWS}}
}

PROBLEMS: dict[int | str, dict[str, Any]] = {
    statuses: {"description": description, "content": _content(Problem, "application/problem+json")}
    for statuses, description in [("4XX", "Refused"), ("5XX", "Unavailable")]
}


def complete(app: FastAPI) -> None:
    """Make the app's schema keep the parts of those descriptions among its components."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        components = schema["components"]["schemas"]
        for operation in (op for path in schema["paths"].values() for op in path.values()):
            for message in [operation.get("requestBody", {}), *operation["responses"].values()]:
                for media in message.get("content", {}).values():
                    components.update(media.pop("x-parts", {}) | components)
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
