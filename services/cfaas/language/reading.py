"""A query's way: scan, find its kind, read it in each way that is open, and be sure or refuse."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from cfaas.errors import InvalidInput
from cfaas.language.choices import Ranked, choose, ranked
from cfaas.language.intents import read_intent
from cfaas.language.meaning import Setting
from cfaas.language.patterns import Sentence, joined
from cfaas.language.periods import CalendarClock, clock_of
from cfaas.language.restating import restate
from cfaas.language.scanner import scan
from cfaas.language.times_of_day import read_calendar
from cfaas.language.tokens import Token, Unclear, has_han, tidy
from cfaas.language.vocabulary import Events, events_of, vocabulary_of
from cfaas.messages import ITEMS, prefer, request_language, say, translate
from cfaas.schemas.answer import Language
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.question import Question
from cfaas.schemas.searches import SCHEMAS, Kind

MAX_LENGTH = 2000
"""After tidying, which spells some single characters out as whole words."""
MOST_SUGGESTIONS = 3
MOST_RUNS, MOST_CHARACTERS = 12, 3000
"""A sentence is read at most this often, and a long one less, so that a refusal stays cheap."""
_NAMED = ("INPUT", "OUTCOME", "LABEL", "LEVEL", "MEMBER", "ANCHOR")
_MOODS = {
    "PAST": {"did", "was", "were", "has", "have", "had", "been", "了", "过"},
    "INQUIRY": {"does", "did"},
    "EXPECTING": {"expect", "expected", "expecting", "anticipate", "预计", "预估", "预期"},
}
"""Words that are skipped, and still tell of the sentence as a whole."""
_ONLY_ROWS = {"business_context", "language", "deadline_ms", "where", "when"}
_NO_ANCHORS = events_of(())
KINDS = {schema: kind for kind, schema in SCHEMAS.items()}

Check = Callable[[Kind, dict[str, Any]], bool]
"""Whether a request of some kind would be answered."""


@dataclass(frozen=True)
class Request:
    """What a sentence calls for: the kind of request, and its body, which has no `query`."""

    kind: Kind
    fields: dict[str, Any]


def understand(
    question: Question, catalog: Catalog, anchors: Events = _NO_ANCHORS, check: Check | None = None
) -> tuple[Question, Language]:
    """The question with its query folded into the fields that it left out, and the language.

    Raises InvalidInput, as `unclear_query` with `part`, `candidates` and `suggestions`, rather
    than drop a word, guess between readings or answer another kind of question.
    """
    if question.query is None:
        prefer(language := question.language or request_language())
        return question, language
    reader = _Reader(question, catalog, anchors, KINDS[type(question)])
    fields = reader.sure(check).fields
    return type(question).model_validate(fields), reader.language


def route(
    question: Question, catalog: Catalog, anchors: Events = _NO_ANCHORS, check: Check | None = None
) -> tuple[Request, Language]:
    """As `understand`, but the words choose the kind of request."""
    reader = _Reader(question, catalog, anchors, None)
    return reader.sure(check), reader.language


def suggestion(
    request: Request, catalog: Catalog, language: Language, left_out: list[str] | None = None
) -> dict[str, Any]:
    text = restate(request.kind, request.fields, catalog, language)
    if left_out:
        text = say("Leaving out '{words}': {text}", words=ITEMS.join(left_out), text=text)
    fields = request.fields | ({"language": language} if language != "en" else {})
    return {"text": translate(text, language), "kind": request.kind, "request": fields}


class _Reader:
    def __init__(self, asked: Question, catalog: Catalog, anchors: Events, kind: Kind | None):
        """`kind` is that of the route that was asked, if it has one."""
        self.asked, self.catalog, self.anchors, self.kind = asked, catalog, anchors, kind
        self.query = tidy(asked.query or "")
        self.whole = Token("QUERY", None, 0, len(self.query))
        self.language: Language = asked.language or ("zh" if has_han(self.query) else "en")
        self.given = asked.model_dump(
            mode="json", exclude_unset=True, exclude_none=True, exclude={"query"}
        )

    def sure(self, check: Check | None) -> Request:
        found = ranked(self._read, min(MOST_RUNS, 1 + MOST_CHARACTERS // (len(self.query) + 1)))
        prefer(self.language)
        if found.doubt is None:
            return found.readings[0][0]
        raise self._refusal(found, found.doubt, check)

    def _read(self) -> Request:
        if len(self.query) > MAX_LENGTH:
            raise Unclear(self.whole, say("is too long"))
        vocabulary, clock = vocabulary_of(self.catalog), clock_of(self.catalog)
        tokens = scan(self.query, vocabulary, self.anchors)
        self.language = self.asked.language or _language(tokens)
        moods = [
            joined([t], mood) for t in tokens for mood, words in _MOODS.items() if t.text in words
        ]
        past = any(mood.kind == "PAST" for mood in moods)
        if isinstance(clock, CalendarClock):
            clock = replace(clock, looks_back=past or any(t.kind == "WHY" for t in tokens))
        sentence = Sentence([token for token in tokens if token.kind != "SKIP"])
        read_calendar(sentence, clock)
        setting = Setting(vocabulary, clock, self.asked, self.whole, past, moods)
        kind, said = read_intent(sentence.tokens, setting)
        given = self.given
        is_given = given.keys() & {"intervention", "without", "horizon", "outcome"}
        if kind == "counterfactual" and not (said or is_given):
            raise Unclear(self.whole, say("asks nothing"), self.catalog.spec.variables)
        if self.kind and kind == "counterfactual":  # Any route takes an outcome and some rows.
            kind = self.kind
        elif self.kind and kind != self.kind:
            reason = say("is a request of the kind '{kind}'. Post it to /v1/questions", kind=kind)
            choose(Unclear(self.whole, reason), [None])
            given = {name: its for name, its in given.items() if name in Question.model_fields}
        if not self.kind and kind == "counterfactual" and (said | given).keys() <= _ONLY_ROWS:
            choose(Unclear(self.whole, say("asks nothing"), vocabulary.finals), [None])
        is_named = (said | given).keys() & {"outcome", "within"} or len(vocabulary.finals) < 2
        if not (self.kind or is_named):
            doubt = Unclear(self.whole, say("does not name one outcome"), vocabulary.finals)
            said["outcome"] = choose(doubt, vocabulary.finals)
        return Request(kind, self._merged(kind, said, given))

    def _merged(self, kind: Kind, said: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
        if given.keys() & {"window", "horizon"}:  # Each stands in place of the other.
            said = {name: its for name, its in said.items() if name not in ("window", "horizon")}
        if "outcome" in given:
            said = {
                name: its
                for name, its in said.items()
                if name != "also" or given["outcome"] == said["outcome"]
            }
        fields = said | given
        try:
            SCHEMAS[kind].model_validate(fields)
        except ValidationError as error:
            reason = say("makes no valid question: {error}", error=error.errors()[0]["msg"])
            raise Unclear(self.whole, reason) from None
        return fields

    def _refusal(self, found: Ranked[Request], doubt: Unclear, check: Check | None) -> InvalidInput:
        suggestions: list[dict[str, Any]] = []
        for request, left_out in found.readings[: 2 * MOST_SUGGESTIONS]:
            if len(suggestions) < MOST_SUGGESTIONS and (
                not check or check(request.kind, request.fields)
            ):
                words = [self.query[part.start : part.end] for part in left_out]
                suggestions.append(suggestion(request, self.catalog, self.language, words))
        part = self.query[doubt.start : doubt.end]
        mend = "" if ". " in doubt.reason else say(" Reword it, or use the structured fields.")
        if doubt.candidates:
            mend = say(" Candidates: {names}.", names=ITEMS.join(doubt.candidates))
        if suggestions:
            mend += say(" Did you mean: {text}", text=suggestions[0]["text"])
        return InvalidInput(
            say("'{part}' {reason}.{mend}", part=part, reason=doubt.reason, mend=mend),
            code="unclear_query",
            pointer="/query",
            part=part,
            candidates=[translate(candidate, self.language) for candidate in doubt.candidates],
            suggestions=suggestions,
        )


def _language(tokens: list[Token]) -> Language:
    """That of the sentence's own words: a Chinese city's name does not make it Chinese."""
    words = [token.text for token in tokens if token.kind not in _NAMED]
    is_english = any(word.isascii() and word.isalpha() for word in words)
    telling = words if is_english else [token.text for token in tokens]
    return "zh" if any(map(has_han, telling)) else "en"
