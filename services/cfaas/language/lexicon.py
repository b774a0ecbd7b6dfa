"""The words of each language, read from the files in `words/`."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any, Generic, TypeVar, get_args

import yaml

from cfaas.language.tokens import HAN, Sense, key
from cfaas.schemas.answer import Language

Entry = TypeVar("Entry")

ATOM = re.compile(rf"[^\W\d{HAN}]+|\d+|.", re.DOTALL)
"""A run of letters, a run of digits, or any other one character. Words start and end with atoms."""
_INSIDE_WORD = re.compile(rf"(?<=[^\W{HAN}])[^\W{HAN}]")


class Dictionary(Generic[Entry]):
    """Finds the entries that begin at a position, in time that does not grow with their number."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.entries = entries
        self._lengths: dict[str, set[int]] = {}
        for word in entries:
            if first := ATOM.match(word):
                self._lengths.setdefault(first[0], set()).add(len(word))

    def at(self, text: str, start: int, atom: str) -> Iterator[tuple[int, Entry]]:
        for length in self._lengths.get(atom, ()):
            end = start + length
            word = text[start:end]
            if end <= len(text) and word in self.entries and not _INSIDE_WORD.match(text, end):
                yield end, self.entries[word]


def plurals(phrase: str) -> list[str]:
    """The phrase in its other number. Forms that English lacks do no harm."""
    if not re.search(r"[a-z]{2}$", phrase):
        return []
    if phrase.endswith("s"):
        return [phrase[:-1], f"{phrase[:-1]}'s", f"{phrase}es", re.sub("ies$", "y", phrase)]
    return [f"{phrase}s", f"{phrase}es", re.sub("y$", "ies", phrase)]


def conjugations(phrase: str) -> list[str]:
    """The phrase with each regular ending on its first word."""
    verb, space, rest = phrase.partition(" ")
    if not re.fullmatch(r"[a-z]{3,}", verb):
        return [phrase]
    stems = [verb.removesuffix("e"), verb + verb[-1], re.sub("y$", "i", verb)]
    forms = [verb, f"{verb}s", *(stem + end for stem in stems for end in ("es", "ed", "ing"))]
    return [form + space + rest for form in forms]


def _sense(text: str) -> Sense:
    kind, _, value = text.partition(" ")
    with suppress(ValueError):
        return Sense(kind, float(value))
    return Sense(kind, value or None)


def _phrases(text: str) -> list[str]:
    return [key(phrase) for phrase in text.split("|")]


FILES: dict[Language, dict[str, Any]] = {
    language: yaml.safe_load((files(__package__) / f"words/{language}.yaml").read_text("utf-8"))
    for language in get_args(Language)
}


def _words() -> dict[str, tuple[Sense, ...]]:
    words: dict[str, tuple[Sense, ...]] = {}
    for section, forms in [("verbs", conjugations), ("nouns", plurals), ("words", lambda _: [])]:
        for file in FILES.values():
            for meaning, phrases in file.get(section, {}).items():
                senses = tuple(_sense(part) for part in meaning.split(" + "))
                for phrase in _phrases(phrases):
                    words |= dict.fromkeys([phrase, *forms(phrase)], senses)
    return words


def _synonyms() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for file in FILES.values():
        for concept, phrases in file["synonyms"].items():
            groups.setdefault(concept, []).extend(_phrases(phrases))
    return groups


WORDS = Dictionary(_words())
_GROUPS = _synonyms()
SYNONYMS = {concept: [word.lstrip("~") for word in words] for concept, words in _GROUPS.items()}
"""Everyday names for one thing, by concept. A spec that uses one of them is given the rest."""
CONCEPTS = {phrase: concept for concept, phrases in _GROUPS.items() for phrase in phrases}
