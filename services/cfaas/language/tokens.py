"""Pieces of a query, and the refusal that points at one."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from cfaas.messages import say

Value = TypeVar("Value")

HAN = "\u3400-\u9fff"


class Sense(NamedTuple):
    """One meaning of a word: a terminal of the grammar, and what it stands for."""

    kind: str
    value: Any = None


@dataclass(slots=True)
class Token:
    """A word, or a phrase that the grammar made of words, and where it stands in the query."""

    kind: str
    value: Any
    start: int
    end: int
    text: str = ""

    def mean(self, sense: Sense) -> None:
        self.kind, self.value = sense


class Placed(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class Unclear(Exception):
    """A part of the query is not understood. `reason` reads on from the quoted part."""

    def __init__(self, part: Placed, reason: str, candidates: Iterable[object] = ()) -> None:
        super().__init__(reason)
        self.start, self.end = part.start, part.end
        self.reason = reason
        self.candidates = [one if isinstance(one, str) else str(one) for one in candidates][:12]


def the_one(noun: str, said: Sequence[tuple[Value, Placed]]) -> Value | None:
    """The value of something that a question has at most one of, however often it is said."""
    for value, part in said:
        if value != said[0][0]:
            raise Unclear(
                part,
                say("is a second {noun}, and a question has one", noun=noun),
                [said[0][0], value],
            )
    return said[0][0] if said else None


_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"[’‘]", "'"),
        (r"[−‐‑]", "-"),
        (r"⁄", "/"),
        (r"(?i)\bwon't\b", "would not"),
        (r"(?i)\bcan't\b", "can not"),
        (r"(?i)n't\b", " not"),
        (r"(?<=[^\W\d])-(?=[^\W\d])(?<![月日号年度]-)", " "),
        (r"(?i)\b(over|under|top)-(?=[0-9])", r"\1 "),
        (r"[\s_\u200b\ufeff]+", " "),
        (rf"(?<=[{HAN}]) | (?=[{HAN}])", ""),
    ]
]
# Without its dash, "June-August" would be two months in place of a range.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_MONTH_RANGE = re.compile(rf"(?i)\b({_MONTH}|{_DAY})-(?=(?:{_MONTH}|{_DAY})\b)")


def tidy(text: str) -> str:
    """One spelling for full-width forms, apostrophes, hyphens and spaces. Case is kept."""
    text = _MONTH_RANGE.sub(r"\1–", unicodedata.normalize("NFKC", text))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.strip()


def fold(tidied: str) -> str:
    """Lower case of the same length, so that positions hold."""
    return tidied.replace("İ", "I").lower()


def key(text: object) -> str:
    word = str(text)
    is_tidy = word.isascii() and word.isalnum()  # As most of a table's many entities are.
    return fold(word if is_tidy else tidy(word))


def has_han(text: str) -> bool:
    return re.search(f"[{HAN}]", text) is not None
