"""What a level's spelling means. Uploads, questions and erasures must agree on it."""

import re
import unicodedata
from collections.abc import Sequence

from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say

Level = int | float | str

YES = {"1", "yes", "y", "true", "是", "有", "真", "ja", "wahr", "oui", "vrai", "sí", "✓"}
NO = {"0", "no", "n", "false", "否", "无", "假", "nein", "falsch", "non", "faux", "✗"}
ON, OFF = YES | {"on", "开"}, NO | {"off", "关"}
NOTHING = OFF | {"none", "nothing", "control", "placebo", "keine", "没有", "对照", "对照组"}
EMAIL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_NEGATION = re.compile(r"^(?:(?:no|not|did not|without) |non ?|un|[不未无非没]有?)")
_CODE = re.compile(r"[@_]|[a-zA-Z][0-9]|[0-9][a-zA-Z]|[a-z][A-Z]|[A-Z]{2}[a-z]")
_SHORTEST_STEM = 4  # In bytes, so that two Chinese characters are enough.


def spelling(value: object) -> str:
    """A user's value as a table would show it: 3 for 3.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).lower() if isinstance(value, bool) else str(value).strip()


def tidy_level(level: str) -> str:
    """As every table stores it: what looks the same is the same."""
    return " ".join(unicodedata.normalize("NFC", level).split())


def level_key(level: str) -> str:
    """What the spellings of one level share. Case tells codes apart, as 001Ab from 001aB."""
    text = " ".join(unicodedata.normalize("NFKC", level).split())
    text = text.removesuffix(".").removesuffix("。")
    return text if _CODE.search(text) else text.casefold()


def find_level(value: object, levels: Sequence[Level]) -> Level | None:
    """The level that a spec's value means."""
    key = level_key(spelling(value))
    alike = next((words for words in (ON, NOTHING) if key in words), set())
    exact = (level for level in levels if spelling(level) == spelling(value))
    keys = {level_key(spelling(level)): level for level in levels}
    # Beside other levels, 'control' and 'none' may be two treatments.
    synonyms = (keys[word] for word in keys if word in alike & (ON | OFF))
    return next(exact, keys.get(key, next(synonyms, None)))


def positive_level(name: str, levels: Sequence[Level], stated: object) -> Level | None:
    """Which of a variable's two levels counts as 1. None if its words do not say."""
    if stated is not None:
        if (found := find_level(stated, levels)) is None:
            raise InvalidInput(
                say(
                    "The 'positive' of '{name}' is {stated!r}, but its values are {names}. Give"
                    " one of those.",
                    name=name,
                    stated=stated,
                    names=" and ".join(map(repr, levels)),
                ),
                code="unknown_level",
                pointer=json_pointer("variables", name, "positive"),
            )
        return found
    if not any(isinstance(level, str) for level in levels):
        return max(levels)
    first, second = (_words(str(level)) for level in levels)
    for says_more in (lambda one, _: _echoes(one, _words(name)), _affirms):
        if says_more(first, second) != says_more(second, first):
            return levels[says_more(second, first)]
    return None


def needs_positive(name: str, levels: Sequence[Level]) -> InvalidInput:
    first, second = (str(level)[:60] for level in levels)
    return InvalidInput(
        say(
            "'{name}' holds '{first}' and '{second}', and the words do not say which counts as 1."
            " Give the variable 'positive', with the one whose share you want to know.",
            name=name,
            first=first,
            second=second,
        ),
        code="ambiguous_table",
        column=name,
        setting=f"variables.{name}.positive",
    )


def _words(text: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", text).casefold().split())


def _affirms(level: str, other: str) -> bool:
    """As 'yes' does, or 'paid' beside 'unpaid', or anything beside 'none'."""
    return level in ON or other in NOTHING or level == _NEGATION.sub("", other)


def _echoes(level: str, name: str) -> bool:
    """As 'Churned' does under 'churn', or 流失 under 是否流失."""
    level, name = level.removeprefix("已"), name.replace("是否", "")
    if _NEGATION.match(level) or _NEGATION.match(name):
        return level == name
    return any(
        len(stem.encode()) >= _SHORTEST_STEM and whole.startswith(stem)
        for word in name.split()
        for stem, whole in ((word, level), (level, word))
    )
