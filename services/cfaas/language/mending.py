"""What becomes of words that are not known: a near name, or left out of a suggestion."""

import re
from itertools import takewhile

from cfaas.language.choices import choose, leave_out
from cfaas.language.tokens import HAN, Sense, Token, Unclear, fold
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say

NAMES = ("INPUT", "OUTCOME", "LABEL")
LEVELS = ("LEVEL", "MEMBER")
_ENDS_CLAUSE = ("AND", "COMMA", "IF")
_SUBJECTS = {*NAMES, *LEVELS, "SEVERAL", "CONCEPT", "ANCHOR", "CHANNELS"}
_REPORTS = {
    "wants",
    "asks",
    "asked",
    "asking",
    "says",
    "thinks",
    "suggests",
    "suggested",
    "wonders",
}


def mend(tokens: list[Token], query: str, vocabulary: Vocabulary) -> list[Token]:
    """Spells families out. An unknown word is taken for a near name, or left out, to suggest."""
    mended: list[Token] = []
    reached = 0
    for index, token in enumerate(tokens):
        if token.start < reached:
            continue
        senses = [Sense(*(("SKIP",) if token.kind == "FILLER" else (token.kind, token.value)))]
        if token.kind == "FAMILY":
            column, levels = token.value
            each = [[Sense("AND"), Sense("MEMBER", (column, level))] for level in levels]
            senses = [sense for pair in each for sense in pair][1:]
        elif senses == [("ROWS", "some")] and not vocabulary.is_of_everyone(token.text):
            leave_out(Unclear(token, say("names rows that this table does not have")))
        elif token.kind == "FILLER" and token.value and _may_be_a_variable(tokens, index):
            leave_out(Unclear(token, say("names no variable"), vocabulary.spec.variables))
        elif (
            token.kind == "UNKNOWN" and _spells_out(token, tokens[index + 1 :][:1], vocabulary)
        ) or (token.kind == "UNKNOWN" and _is_a_person(tokens, index, query)):
            senses = [Sense("SKIP")]
        elif token.kind == "UNKNOWN":
            doubt = unknown(tokens[index:], query, vocabulary)
            near = vocabulary.alike(fold(query[doubt.start : doubt.end]))
            meant, reached = choose(doubt, [*near, None]), doubt.end
            if meant is None:
                leave_out(doubt)
            senses = [meant or Sense("SKIP")]
        mended += [Token(*sense, token.start, token.end, token.text) for sense in senses]
    return mended


def _may_be_a_variable(tokens: list[Token], index: int) -> bool:
    """Whether an idle noun has a figure to itself, as in "and cut the size by 5%"."""
    kinds = set()
    for side in (reversed(tokens[:index]), tokens[index + 1 :]):
        kinds |= {one.kind for one in takewhile(lambda t: t.kind not in _ENDS_CLAUSE, side)}
    return bool(
        kinds & {"UP", "DOWN", "FACTOR", "STOP"}
        and kinds & {"PERCENT", "FACTOR", "STOP", "BY"}
        and kinds.isdisjoint(_SUBJECTS)
    )


def _spells_out(token: Token, following: list[Token], vocabulary: Vocabulary) -> bool:
    """Whether it is a word that the next name cuts short: "electricity cost" for `elec_cost`."""
    columns = {column_of(one) for one in following}
    return any(
        (token.text[:cut], column) in vocabulary.pieces for column in columns for cut in (3, 4, 5)
    )


def _is_a_person(tokens: list[Token], index: int, query: str) -> bool:
    """Whoever wants to know, as in "Dana asks", is no part of the question."""
    following = next((one for one in tokens[index + 1 : index + 3] if one.kind != "IS"), None)
    is_reporting = following is not None and following.text in _REPORTS
    is_first = all(one.kind in ("SKIP", "FILLER") for one in tokens[:index])
    return is_reporting and is_first and query[tokens[index].start].isupper()


def column_of(token: Token) -> str | None:
    if token.kind in LEVELS:
        return str(token.value[0])
    return token.value if token.kind in NAMES else None


def unknown(rest: list[Token], query: str, vocabulary: Vocabulary) -> Unclear:
    start, end = rest[0].start, rest[0].end
    for token in rest[1:]:
        if token.kind != "UNKNOWN":
            break
        end = token.end
    tail = re.compile(rf"(?<![{HAN}])[^\W{HAN}]*").match(query, end)
    end = tail.end() if tail else end
    part = Token("UNKNOWN", None, start, end)
    return Unclear(part, say("is not understood"), vocabulary.nearest(fold(query[start:end])))
