"""Has a language model reword a sentence that the grammar declined, and checks what comes back.

The model never writes a request. The grammar reads its sentence, which counts only if it has the
figures and dates of the first, and names nothing that the first did not speak of.
"""

import json
from collections import Counter
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from cfaas.errors import InvalidInput
from cfaas.language.reading import Request, route
from cfaas.language.scanner import segment
from cfaas.language.tokens import Token, fold, key, tidy
from cfaas.language.vocabulary import Events, vocabulary_of
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.question import Question

_INSTRUCTIONS = """\
Reword the user's question about a table as one short, plain sentence in the same language.
Call each column by its name below. Copy every number, date and label exactly as it is written.
Add nothing, and keep every condition. In `names`, list each column that the user called
something else, with the user's own words for it.
Plain sentences look like these:
What would OUTCOME be if COLUMN rose by 10% in 2024?
Why was OUTCOME low last week?
What COLUMN maximizes OUTCOME?
What is the ROI of COLUMN?
Who should get COLUMN?
How accurate is the OUTCOME forecast 4 weeks ahead?
Columns:
"""
_FIGURES = {
    *("NUMBER", "TENS", "MAGNITUDE", "FRACTION", "FACTOR", "REBATE", "PERCENT", "POINTS", "SIGN"),
    *("DATE", "SLASHED", "MONTH", "QUARTER", "HALF_YEAR", "YEARS_AGO", "LAST_YEAR", "SPAN"),
    *("WEEKDAY", "CLOCK", "QUANTILE", "LEVEL", "MEMBER", "FAMILY", "ANCHOR"),
}
_NAMES = ("INPUT", "OUTCOME", "LABEL")


class _Renamed(BaseModel):
    name: str
    words: Annotated[str, Field(max_length=60)]


class _Reworded(BaseModel):
    sentence: Annotated[str, Field(max_length=300)]
    names: Annotated[list[_Renamed], Field(max_length=6)]


def prompt(query: str, catalog: Catalog) -> dict[str, Any]:
    """A chat completion's `messages` and `response_format`. They hold no value from any row."""
    spec = catalog.spec
    columns = {name: {"role": "label"} for name in spec.entities} | {
        name: its.model_dump(include={"role", "unit", "aliases"}, exclude_defaults=True)
        for name, its in spec.variables.items()
    }
    renamed = _object(name={"type": "string", "enum": list(columns)}, words=_text(60))
    schema = _object(sentence=_text(300), names={"type": "array", "items": renamed, "maxItems": 6})
    return {
        "messages": [
            {"role": "system", "content": _INSTRUCTIONS + json.dumps(columns, ensure_ascii=False)},
            {"role": "user", "content": query},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "rewording", "strict": True, "schema": schema},
        },
    }


def _text(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def _object(**properties: Any) -> dict[str, Any]:
    fixed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties} | fixed


def checked(reply: str, asked: Question, catalog: Catalog, anchors: Events) -> Request | None:
    """What the model's sentence asks, if that traces to the words of `asked`."""
    try:
        reworded = _Reworded.model_validate_json(reply)
    except ValidationError:
        return None
    vocabulary, query = vocabulary_of(catalog), fold(tidy(asked.query or ""))
    before = segment(query, vocabulary, anchors)
    after = segment(fold(tidy(reworded.sentence)), vocabulary, anchors)
    # A new name needs words of the sentence that meant nothing to the grammar.
    unknown = [token for token in before if token.kind in ("UNKNOWN", "SEVERAL", "CONCEPT")]
    renamed = {
        one.name
        for one in reworded.names
        if (at := query.find(words := key(one.words))) >= 0
        and any(at <= token.start < at + len(words) for token in unknown)
    }
    if _figures(before) != _figures(after):
        return None
    if not _names(before) <= _names(after) <= _names(before) | renamed:
        return None
    try:
        return route(asked.model_copy(update={"query": reworded.sentence}), catalog, anchors)[0]
    except InvalidInput:
        return None


def _figures(tokens: list[Token]) -> Counter[tuple[str, str]]:
    return Counter((token.kind, repr(token.value)) for token in tokens if token.kind in _FIGURES)


def _names(tokens: list[Token]) -> set[str]:
    return {token.value for token in tokens if token.kind in _NAMES}
