"""A query's way: scan, tag, parse, assemble, and merge into the question."""

from typing import Any

from pydantic import ValidationError

from cfaas.errors import InvalidInput
from cfaas.language.meaning import Meaning
from cfaas.language.periods import clock_of
from cfaas.language.phrases import parse
from cfaas.language.scanner import scan
from cfaas.language.tagging import tag
from cfaas.language.tokens import Token, Unclear, has_han, tidy
from cfaas.language.vocabulary import Events, events_of, vocabulary_of
from cfaas.messages import ITEMS, prefer, request_language, say
from cfaas.schemas.answer import Language
from cfaas.schemas.catalog import Catalog
from cfaas.schemas.question import Question

MAX_LENGTH = 2000
"""After tidying, which spells some single characters out as whole words."""
_NAMED = ("INPUT", "OUTCOME", "LABEL", "LEVEL", "MEMBER", "ANCHOR")
_NO_ANCHORS = events_of(())


def understand(
    question: Question, catalog: Catalog, anchors: Events = _NO_ANCHORS
) -> tuple[Question, Language]:
    """The question with its query folded into the fields that it left out, and the language.

    Raises InvalidInput, as `unclear_query` with `part` and `candidates`, rather than drop a word.
    """
    if question.query is None:
        prefer(language := question.language or request_language())
        return question, language
    query = tidy(question.query)
    prefer(question.language or ("zh" if has_han(query) else "en"))  # Until its words are known.
    whole = Token("QUERY", None, 0, len(query))
    try:
        if len(query) > MAX_LENGTH:
            raise Unclear(whole, say("is too long"))
        vocabulary, clock = vocabulary_of(catalog), clock_of(catalog)
        tokens = scan(query, vocabulary, anchors)
        prefer(language := question.language or _language(tokens))
        clauses = parse(tag(tokens, clock.years if clock else range(0)))
        said = Meaning(clauses, vocabulary, clock, question).fields
        given = {name: value for name, value in question if value is not None and name != "query"}
        if not said and not given.keys() & {"intervention", "without", "horizon", "outcome"}:
            raise Unclear(whole, say("asks nothing"), catalog.spec.variables)
        return _merge(type(question), said, given, whole), language
    except Unclear as unclear:
        part = query[unclear.start : unclear.end]
        mend = "" if ". " in unclear.reason else say(" Reword it, or use the structured fields.")
        if unclear.candidates:
            mend = say(" Candidates: {names}.", names=ITEMS.join(unclear.candidates))
        raise InvalidInput(
            say("'{part}' {reason}.{mend}", part=part, reason=unclear.reason, mend=mend),
            code="unclear_query",
            pointer="/query",
            part=part,
            candidates=unclear.candidates,
        ) from None


def _language(tokens: list[Token]) -> Language:
    """That of the sentence's own words: a Chinese city's name does not make it Chinese."""
    words = [token.text for token in tokens if token.kind not in _NAMED]
    is_english = any(word.isascii() and word.isalpha() for word in words)
    telling = words if is_english else [token.text for token in tokens]
    return "zh" if any(map(has_han, telling)) else "en"


def _merge(
    schema: type[Question], said: dict[str, Any], given: dict[str, Any], whole: Token
) -> Question:
    if given.keys() & {"window", "horizon"}:  # Each stands in place of the other.
        said = {name: value for name, value in said.items() if name not in ("window", "horizon")}
    try:
        return schema.model_validate(said | given)
    except ValidationError as error:
        raise Unclear(
            whole, say("makes no valid question: {error}", error=error.errors()[0]["msg"])
        ) from None
