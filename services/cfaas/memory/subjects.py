"""Whom an erasure was about: the values that only the erased rows held, and what mentions them."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import Any

from cfaas.schemas.levels import spelling

SHORTEST_NAME = 4
"""In bytes. A shorter word or number names someone only after its column's name: 'store 7'."""
# A date or a decimal whole, a word, or one Chinese character.
_TOKEN = re.compile(r"\d+(?:[-.:/]\d+)+|[^\W_\u2e80-\U0003ffff]+|[^\W_]")
_PREFIXED_NUMBER = re.compile(r"\b[a-zA-Z]+(\d{4,})\b")


class Subject:
    """`values` are by column, as text."""

    def __init__(self, values: Mapping[str, Collection[str]]) -> None:
        self._values = {name: {one.casefold() for one in its} for name, its in values.items()}

    def is_named_in(self, document: Any, column: str | None = None) -> bool:
        """Under a column's own key a value must be the same. Any other text need only hold it."""
        if isinstance(document, dict):
            return any(
                self.is_named_in(key)
                or self.is_named_in(part, key if key in self._values else column)
                for key, part in document.items()
            )
        if isinstance(document, list):
            return any(self.is_named_in(part, column) for part in document)
        if column is not None and self._is(column, document):
            return True
        if column is not None or not isinstance(document, str):
            return False
        tokens = (*_tokens(document), *_PREFIXED_NUMBER.findall(document))
        return not self._phrases.isdisjoint(self._runs(tokens))

    def narrowed(self, where: Mapping[str, Any]) -> dict[str, Any] | None:
        """A filter that picks the same rows of those that are left. None if it picks none."""
        found: dict[str, Any] = {}
        for name, test in where.items():
            if isinstance(test, dict):
                unequal = {} if test.get("ne") is None else {"ne": self.others(name, test["ne"])}
                found[name] = test | unequal
            elif others := self.others(name, test):
                found[name] = others if isinstance(test, list) else test
            else:
                return None
        return found

    def others(self, column: str, values: Any) -> list[Any]:
        listed = values if isinstance(values, list) else [values]
        return [value for value in listed if not self._is(column, value)]

    def _is(self, column: str, value: object) -> bool:
        return spelling(value).casefold() in self._values.get(column, ())

    @cached_property
    def _phrases(self) -> set[tuple[str, ...]]:
        found = set()
        for column, values in self._values.items():
            for value in values:
                is_code = not (value.isalpha() or value.isdigit())
                stands_alone = is_code or len(value.encode()) >= SHORTEST_NAME
                prefixes = [()] if stands_alone else [_tokens(column), _tokens(column)[:1]]
                found |= {(*prefix, *_tokens(value)) for prefix in prefixes}
        return found - {()}

    @cached_property
    def _lengths(self) -> set[int]:
        return set(map(len, self._phrases))

    def _runs(self, tokens: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        return (tokens[at : at + n] for n in self._lengths for at in range(len(tokens) - n + 1))


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text.casefold()))
