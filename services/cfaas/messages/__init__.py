"""Every sentence that the service says to a user, in each language.

The code holds the English, and a gettext catalogue holds each translation.
"""

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from functools import cache
from importlib.resources import files
from typing import Any, Literal, Self, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)

_request: ContextVar[list[Language]] = ContextVar("language")


class Message(str):
    """English text that knows its translations. Adding or joining messages keeps them."""

    translations: dict[str, str]

    @classmethod
    def of(cls, translations: Mapping[str, str]) -> Self:
        message = cls(translations["en"])
        message.translations = dict(translations)
        return message

    def __add__(self, other: str) -> "Message":
        return _NOTHING.join([self, other])

    def __radd__(self, other: str) -> "Message":
        return _NOTHING.join([other, self])

    def join(self, parts: Iterable[str], /) -> "Message":
        listed = list(parts)
        return Message.of(
            {
                language: _in(self, language).join(_in(part, language) for part in listed)
                for language in LANGUAGES
            }
        )


_NOTHING = Message.of(dict.fromkeys(LANGUAGES, ""))
SENTENCES = Message.of({"en": " ", "zh": ""})
"""Joins sentences."""
CLAUSES = Message.of({"en": "; ", "zh": "；"})
ITEMS = Message.of({"en": ", ", "zh": "、"})


def say(template: str, /, **values: Any) -> Message:
    """`template` is for `str.format`. A value that is a message is translated with it."""
    return Message.of(
        {
            language: _catalogue(language)
            .get(template, template)
            .format_map({name: _in(value, language) for name, value in values.items()})
            for language in LANGUAGES
        }
    )


def template(text: str) -> str:
    """Lists `text` in the catalogue, for code that says it later."""
    return text


def worded(error: Exception) -> str:
    """An error's message. The packages below this one give a template, and then its values."""
    text, *values = error.args
    return say(text, **values[0]) if values else text


def translate(text: str, language: Language | None = None) -> str:
    """By default into the request's language. Plain text is looked up whole, as it was stored."""
    language = language or request_language()
    return (
        _in(text, language) if isinstance(text, Message) else _catalogue(language).get(text, text)
    )


def begin_request(accept_language: str | None) -> None:
    """Take the language that the header ranks first, of those that there are."""

    def rank(entry: str) -> str:
        return entry.partition("q=")[2].strip() or "1"

    entries = sorted((accept_language or "").lower().split(","), key=rank, reverse=True)
    named = (entry.strip().partition(";")[0].partition("-")[0] for entry in entries)
    _request.set([next((one for name in named for one in LANGUAGES if one == name), "en")])


def prefer(language: Language) -> None:
    """A question's own language outranks its request's. It may be set from any thread."""
    _request.get([language])[0] = language


def request_language() -> Language:
    return _request.get(["en"])[0]


def _in(value: Any, language: Language) -> Any:
    if isinstance(value, Message):
        return value.translations.get(language, value.translations["en"])
    return value


@cache
def _catalogue(language: Language) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po  # A client never needs it.

    with (files(__name__) / f"{language}.po").open("rb") as file:
        return {str(entry.id): str(entry.string) for entry in read_po(file) if entry.string}
