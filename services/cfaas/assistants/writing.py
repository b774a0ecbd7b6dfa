"""Schemas and results, written in few tokens."""

import math
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, JsonSchemaValue

DIGITS = 6


class _Brief(GenerateJsonSchema):
    """No titles, nulls or bounds. A route states the bound when it refuses a value."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """A bound on a union comes under Pydantic's own name, which is no JSON Schema keyword."""
        written = super().generate_inner(schema)
        for bound in ("gt", "ge", "lt", "le"):
            written.pop(bound, None)
        return written

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        written = super().model_schema(schema)
        del written["title"]
        return written

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def get_union_of_schemas(self, schemas: list[JsonSchemaValue]) -> JsonSchemaValue:
        union = super().get_union_of_schemas(schemas)
        options = union.get("anyOf", [])
        plain = [option["type"] for option in options if option.keys() == {"type"}]
        if len(plain) < 2:
            return union
        plain = [kind for its in plain for kind in ([its] if isinstance(its, str) else its)]
        merged = {"type": [kind for kind in plain if kind != "integer" or "number" not in plain]}
        others = [option for option in options if option.keys() != {"type"}]
        return {"anyOf": [*others, merged]} if others else merged

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        written = super().default_schema(schema)
        if written.get("default") in (None, [], {}):
            written.pop("default", None)
        return written

    def field_is_required(self, field: Any, total: bool) -> bool:
        return field["schema"]["type"] not in ("nullable", "default")

    def update_with_validations(self, *_: Any, **__: Any) -> None:
        return None


def json_schema(model: type[BaseModel], mode: JsonSchemaMode) -> dict[str, Any]:
    schema = model.model_json_schema(by_alias=False, schema_generator=_Brief, mode=mode)
    schema.pop("description", None)
    return schema


def written(value: Any) -> Any:
    """A result as JSON holds it, with its figures rounded and nothing that is null or empty."""
    match value:
        case BaseModel():
            fields = type(value).model_fields
            return {
                name: written(part)
                for name, part in value
                if part is not None and (fields[name].is_required() or part not in ([], {}))
            }
        case dict():
            # Keys, filters and settings may be sent back, so they stay exact.
            return {
                name: written(part) if isinstance(part, BaseModel) else part
                for name, part in value.items()
            }
        case tuple():
            return [written(part) for part in value]
        case list():
            return [part if isinstance(part, float) else written(part) for part in value]
        case float() if value:
            return round(value, max(0, DIGITS - 1 - math.floor(math.log10(abs(value)))))
    return value
