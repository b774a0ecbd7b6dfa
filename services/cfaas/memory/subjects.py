"""Whom an erasure was about: the values that only the erased rows held, and what mentions them."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from cfaas.schemas.levels import spelling

SHORTEST_NAME = 4
"""In bytes. A shorter word or number names someone only after its column's name: 'store 7'."""
# A date or a decimal whole, a word, or one Chinese character.
_TOKEN = re.compile(r"\d+(?:[-.:/]\d+)+|[^\W_\u2e80-\U0003ffff]+|[^\W_]")
_PREFIXED_NUMBER = re.compile(r"\b[a-zA-Z]+(\d{4,})\b")


class Subject:
    """`values` are by column, as text. Only letter case tells the `cased` ones from others'."""

    def __init__(self, values: Mapping[str, Collection[str]], cased: Collection[str] = ()) -> None:
        exact = set(cased)
        self._values = {
            name: {one if one in exact else one.casefold() for one in its}
            for name, its in values.items()
        }
        self._cased, self._phrases = exact, set[tuple[str, ...]]()
        for column, its in self._values.items():
            words = _tokens(column.casefold())
            for value in its:
                is_code = not (value.isalpha() or value.isdigit())
                stands_alone = is_code or len(value.encode()) >= SHORTEST_NAME
                prefixes = [()] if stands_alone else [words, words[:1]]
                self._phrases |= {(*prefix, *_tokens(value)) for prefix in prefixes}
        self._lengths = set(map(len, self._phrases)) - {0}
        # Folded, another's code may spell one of these, so they are looked for only as written.
        self._as_written = {_tokens(value) for value in exact}

    def is_named_in(self, document: Any, column: str = "", in_filter: bool = False) -> bool:
        """In a filter, a column's value must be the same. Any other text need only hold it."""
        if isinstance(document, dict):
            return any(
                self.is_named_in(key)
                or self.is_named_in(
                    part, key if key in self._values else column, in_filter or key == "where"
                )
                for key, part in document.items()
            )
        if isinstance(document, list):
            return any(self.is_named_in(part, column, in_filter) for part in document)
        if self._is(column, document):
            return True
        if (in_filter and column) or not isinstance(document, str):
            return False
        folded = self._runs(document.casefold()) - self._as_written
        return not self._phrases.isdisjoint(folded | self._runs(document))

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
        values, text = self._values.get(column, ()), spelling(value)
        return text in values or (text.casefold() in values and text.casefold() not in self._cased)

    def _runs(self, text: str) -> set[tuple[str, ...]]:
        tokens = (*_tokens(text), *_PREFIXED_NUMBER.findall(text))
        return {tokens[at : at + n] for n in self._lengths for at in range(len(tokens) - n + 1)}


def _tokens(text: str) -> tuple[str, ...]:
    return tuple(_TOKEN.findall(text))
