"""Reads documents, and words their faults as refusals that point at the cause."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from cfaas.errors import InvalidInput, TooLarge, json_pointer, suggest
from cfaas.messages import SENTENCES, say, template, worded
from cfaas.schemas.contexts import ContextInfo
from cfaas.schemas.spec import Spec

Schema = TypeVar("Schema", bound=BaseModel)

MAX_DOCUMENT_BYTES = 2**20
MAX_VALUES = 20_000
"""In a request, over all its lists and objects."""
MAX_FAULTS = 20
_READ_ONLY = ContextInfo.model_fields.keys() - Spec.model_fields.keys()
_FAULTS = {
    "missing": template("This field is required."),
    "string_type": template("This must be text."),
    "list_type": template("This must be a list."),
    "dict_type": template("This must be a JSON object."),
    **dict.fromkeys(["bool_type", "bool_parsing"], template("This must be true or false.")),
    **dict.fromkeys(["int_type", "int_parsing"], template("This must be a whole number.")),
    **dict.fromkeys(["float_type", "float_parsing"], template("This must be a number.")),
    "literal_error": template("This must be {expected}."),
    "greater_than": template("This must be greater than {gt}."),
    "greater_than_equal": template("This must be at least {ge}."),
    "less_than_equal": template("This must be at most {le}."),
    "too_short": template("This needs at least {min_length} items."),
    "too_long": template("This may have at most {max_length} items."),
    "string_too_short": template("This must not be empty."),
    "string_too_long": template("This may have at most {max_length} characters."),
}


def parse_json(schema: type[Schema], text: bytes | str) -> Schema:
    if len(text) > 2 * MAX_VALUES:
        check_size(load_json(text), MAX_VALUES)
    try:
        return schema.model_validate_json(text)
    except ValidationError:
        return validate(schema, load_json(text))


def parse_spec(text: bytes) -> Spec:
    """A spec as JSON or YAML, alone or as the context route or a draft gave it."""
    document = load_json_or_yaml(text)
    check_size(document, MAX_DOCUMENT_BYTES)
    if isinstance(document, dict) and document.keys() >= _READ_ONLY:
        document = {name: part for name, part in document.items() if name not in _READ_ONLY}
    if isinstance(document, dict):
        document.pop("draft", None)
    return validate(Spec, document)


def check_size(document: Any, most_values: int) -> None:
    """As it unfolds: a YAML alias counts each time that it is used."""
    values, characters, unseen = 0, 0, [document]
    while unseen:
        part = unseen.pop()
        if isinstance(part, dict | list | tuple | set):
            values += len(part)
            unseen += [*part, *part.values()] if isinstance(part, dict) else part
        characters += len(part) if isinstance(part, str | bytes) else 1
        if values > most_values:
            raise TooLarge(
                say(
                    "The body holds more than {most_values:,} values. Send shorter lists.",
                    most_values=most_values,
                )
            )
        if characters > MAX_DOCUMENT_BYTES:
            raise TooLarge(say("The body unfolds to more than 1 MiB, which is the limit."))


def load_json(text: bytes | str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            say("This is not valid JSON: {error}.", error=error), code="invalid_json"
        ) from None


def load_json_or_yaml(text: bytes) -> Any:
    try:
        return load_json(text)
    except InvalidInput:
        pass
    try:
        return yaml.safe_load(text)
    except MemoryError:
        raise
    except Exception as error:  # A tag's constructor lets through whatever its value provokes.
        cause = " ".join(str(error).split())[:300]
        raise InvalidInput(
            say("This is neither JSON nor YAML: {cause}", cause=cause), code="invalid_json"
        ) from None


def validate(schema: type[Schema], document: Any) -> Schema:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise refusal(error.errors(include_url=False), document, _field_names(schema)) from None


def refusal(
    faults: Iterable[Mapping[str, Any]], document: Any, fields: Sequence[str] = ()
) -> InvalidInput:
    """Pydantic's faults as one refusal. `fields` are the names to offer for an unknown one."""
    found: dict[str, str] = {}
    for fault in faults:
        if len(found) < MAX_FAULTS and (pointer := _pointer(fault, document)) not in found:
            found[pointer] = _wording(fault, fields)
    # Each branch of a union reports a fault. The one that got furthest is the one that was meant.
    errors = [
        {"pointer": pointer, "detail": detail}
        for pointer, detail in found.items()
        if not any(other.startswith(pointer + "/") for other in found)
    ]
    detail = SENTENCES.join(
        f"{one['pointer']}: " + one["detail"] if one["pointer"] else one["detail"]
        for one in errors[:3]
    )
    return InvalidInput(detail, errors=errors)


def _pointer(fault: Mapping[str, Any], document: Any) -> str:
    """The fault's place in the document, without the steps that only the schema has."""
    parts = []
    for part in fault["loc"]:
        in_object = isinstance(document, dict) and part in document
        in_array = isinstance(document, list) and isinstance(part, int) and part < len(document)
        if in_object or in_array:
            parts.append(part)
            document = document[part]
    if fault["type"] == "missing":
        parts.extend(fault["loc"][-1:])
    return json_pointer(*parts)


def _wording(fault: Mapping[str, Any], fields: Sequence[str]) -> str:
    if fault["type"] == "extra_forbidden":
        name = str(fault["loc"][-1])[:200]
        hint = suggest(name, set(fields) - {name})
        return say(
            "There is no field '{name}'. {mend}",
            name=name,
            mend=hint if hint.startswith("Did") else say("Remove it."),
        )
    if fault["type"] in ("model_type", "model_attributes_type"):
        return say("This must be a JSON object.")
    context = fault.get("ctx", {})
    if isinstance(raised := context.get("error"), ValueError) and raised.args:
        return worded(raised)
    if fault["type"] in _FAULTS:
        return say(_FAULTS[fault["type"]], **context)
    return str(fault["msg"]).removesuffix(".") + "."


@cache
def _field_names(schema: type[BaseModel]) -> list[str]:
    described = schema.model_json_schema()
    parts = [described, *described.get("$defs", {}).values()]
    return [name for part in parts for name in part.get("properties", ())]
