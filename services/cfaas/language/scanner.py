"""Cuts a query into words, and settles those that name something of the context."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cfaas.language.choices import choose
from cfaas.language.lexicon import ATOM, SYNONYMS, WORDS
from cfaas.language.mending import LEVELS, NAMES, column_of, mend, unknown
from cfaas.language.names import Levers
from cfaas.language.numerals import spellings
from cfaas.language.patterns import Sentence
from cfaas.language.tokens import HAN, Sense, Token, Unclear, fold, has_han, key
from cfaas.language.vocabulary import Events, Vocabulary
from cfaas.messages import say

_UNKNOWN = (Sense("UNKNOWN"),)
_COST_OF_UNKNOWN = 1000
_VALUE_VERBS = {"SKIP", "IS", "SET", "CHANGE"}
_BEFORE_LEVEL = _VALUE_VERBS | {"NOT", "USE", "TO", "FROM", "VERSUS", "AND", "OR", "COMMA"}
"""What may stand between a column's name and its level."""
_BEFORE_CONCEPT = _VALUE_VERBS | {
    "TOO",
    "UP",
    "DOWN",
    "FACTOR",
    "NUMBER",
    "PERCENT",
    "UNIT",
    "TO",
    "FUTURE",
    "WOULD",
}
"""What may stand between a variable's name and a word that says it again."""
_CLAUSE_END = re.compile(rf"[的时且并或]|[^{HAN}a-z0-9 ]| *$| +[^a-z0-9]")
_VERBS = {"SET", "CHANGE", "STOP", "USE", "EFFECT", "MEASURE", "ROI", "TRY", "TARGET", "NEED"}
_KEPT = {*LEVELS, "UP", "DOWN", "NOT", "NUMBER", "PER", "SUM", "MEAN", "EXTREME", "STOP", "RATE"}
_IDLE = ("FILLER", "SKIP", "USE", "MEASURE", "ROWS", "THING")
_MEASURES = {"PERCENT", "UNIT", "POINTS", "TIMES", "SPAN"}


def scan(query: str, vocabulary: Vocabulary, events: Events) -> list[Token]:
    """The tokens of a tidied query. Every character belongs to one, or the query is refused."""
    tokens = mend(segment(fold(query), vocabulary, events), query, vocabulary)
    _wake_shy_levels(tokens, query, vocabulary)
    _absorb_pieces(tokens, vocabulary)
    _wake_verbs(tokens, vocabulary)
    for index, token in enumerate(tokens):
        before = [other for other in tokens[max(index - 3, 0) : index] if other.kind != "SKIP"]
        previous = before[-1].kind if before else None
        has_object = any(other.kind in ("INPUT", "LEVEL") for other in _following(tokens, index))
        if (
            previous == "NOT"
            and token.text in events.entries
            and not (has_object or token.kind in NAMES)
        ):
            # "Without the drop" means an anchor, and "did not drop the price" does not.
            token.mean(Sense("ANCHOR", events.entries[token.text]))
        elif token.kind in _VERBS and index and _is_a_noun(token, tokens[index - 1], vocabulary):
            token.mean(vocabulary.contested[token.text])
        elif token.kind in NAMES and previous in ("LAST", "RECENT", "NEXT", "THIS", "NUMBER"):
            # A column may be called month, and "last month" is still a date.
            common = WORDS.entries.get(token.text, _UNKNOWN)[0]
            if common.kind == "SPAN":
                token.mean(common)
        elif token.kind == "INPUT" and _is_discounting(token, tokens[index + 1 : index + 5]):
            token.mean(Sense("DISCOUNT"))
        elif token.kind == "INPUT" and _completes_name(token, tokens[:index], vocabulary):
            token.mean(Sense("SKIP"))
        elif token.kind == "CONCEPT":
            token.mean(_concept(token, tokens[:index], vocabulary))
        elif token.kind == "SEVERAL":
            token.mean(_choose(token, tokens[max(index - 3, 0) : index + 2], vocabulary))
        elif _is_unknown_label(token, query):
            raise unknown(tokens[index:], query, vocabulary)
    return _joined_names(tokens, vocabulary)


def _wake_verbs(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """ "If we had called them" speaks of the lever `welcome_call`, if nothing else does."""
    named = {column_of(token) for token in tokens}
    for token in tokens:
        lever = vocabulary.doings.get(token.text) if token.kind == "USE" else None
        if lever and lever not in named:
            doubt = Unclear(token, say("may not mean {value}", value=lever))
            if named.isdisjoint(vocabulary.spec.named("lever")) or choose(doubt, [False, True]):
                token.mean(Sense("INPUT", lever))


def _absorb_pieces(tokens: list[Token], vocabulary: Vocabulary) -> None:
    """Beside a level or a name, another word of that name is more of it: "Standard rooms"."""
    for one, other in [*pairwise(tokens), *pairwise(tokens[::-1])]:
        column = column_of(one)
        is_piece = (other.text, column) in vocabulary.pieces and column_of(other) != column
        is_whole = other.kind in NAMES and other.text == key(other.value)
        if (
            is_piece
            and other.kind not in _KEPT
            and not is_whole
            and len(other.text) > 2 - has_han(other.text)
        ):
            other.mean(Sense("SKIP"))


def _joined_names(tokens: list[Token], vocabulary: Vocabulary) -> list[Token]:
    """Two words of one name are one token, and "marketing" beside no channel is all of them."""
    kept: list[Token] = []
    for token in tokens:
        last = kept[-1] if kept else None
        if last and token.kind in NAMES and (last.kind, last.value) == (token.kind, token.value):
            last.end = token.end
        else:
            kept.append(token)
    words = Sentence([token for token in kept if token.kind != "SKIP"])
    for run in (
        [words.find("ALL NUMBER? (MEASURE|CHANNELS)* CHANNELS")] if words.all("CHANNELS") else []
    ):
        for token in run:  # "All four ad channels."
            token.mean(Sense("CHANNELS", "all") if token is run[-1] else Sense("SKIP"))
    for token in kept:
        if token.kind == "CHANNELS" and token.value:
            is_named = any(
                one.kind == "INPUT"
                and one.value in vocabulary.spending
                and not isinstance(one.value, Levers)
                for one in kept
            )
            if (
                is_named and not token.text.startswith(("all", "every", "所有", "全部"))
            ) or not vocabulary.spending:
                token.mean(Sense("MEASURE"))
            else:
                token.mean(Sense("INPUT", Levers.of(vocabulary.spending)))
    return kept


def _readings(
    text: str, start: int, atom: str, vocabulary: Vocabulary, events: Events
) -> Iterator[tuple[int, Sequence[Sense]]]:
    """What may begin at `start`. Of two readings with one end, the first counts."""
    for end, senses in vocabulary.words.at(text, start, atom):
        yield end, senses if len(senses) == 1 else [Sense("SEVERAL", senses)]
    yield from spellings(text, start)
    if _means_is_no(text, start):
        yield from _readings(text, start + 1, "否", vocabulary, events)
    for end, meant in WORDS.at(text, start, atom):
        # An idle word must not swallow a name, as 打电话 would the level 电话.
        inner = range(start + 1, end - 1) if meant[0].kind in _IDLE and has_han(atom) else ()
        if not any(text[at:end] in vocabulary.words.entries for at in inner):
            yield end, meant
    for end, choices in events.at(text, start, atom):
        yield end, [Sense("ANCHOR", choices)]


def _means_is_no(text: str, start: int) -> bool:
    """是否 is 是 and the level 否, not "whether", where it ends a clause or a 其中 filter."""
    if not text.startswith("是否", start):
        return False
    if _CLAUSE_END.match(text, start + 2):
        return True
    has_verb = text[start + 2] in "会能有可将"
    return not has_verb and bool(re.search(r"其中[^,;?]{1,20}$", text[:start]))


def segment(text: str, vocabulary: Vocabulary, events: Events) -> list[Token]:
    """The cut into fewest words, longest first, since Chinese has no spaces to go by."""
    best: dict[int, tuple[int, int, Sequence[Sense]]] = {len(text): (0, 0, ())}
    for atom in reversed(list(ATOM.finditer(text))):
        start = atom.start()
        if atom[0] == " ":
            best[start] = (best[atom.end()][0], atom.end(), ())
            continue
        options = [
            (best[end][0] + 1, end, senses)
            for end, senses in _readings(text, start, atom[0], vocabulary, events)
            if end in best
        ]
        options.append((best[atom.end()][0] + _COST_OF_UNKNOWN, atom.end(), _UNKNOWN))
        best[start] = min(options, key=lambda option: (option[0], -option[1]))
    tokens, start = [], 0
    while start < len(text):
        _, end, senses = best[start]
        tokens += [Token(kind, value, start, end, text[start:end]) for kind, value in senses]
        start = end
    return tokens


def _following(tokens: list[Token], index: int) -> list[Token]:
    """The next word that matters, if one is near."""
    return [
        other for other in tokens[index + 1 : index + 4] if other.kind not in ("SKIP", "ARTICLE")
    ][:1]


def _wake_shy_levels(tokens: list[Token], query: str, vocabulary: Vocabulary) -> None:
    """Reads "store 3", "mens email" and "in the US" as levels."""
    for index, token in enumerate(tokens):
        owners = vocabulary.shy.get(token.text) or vocabulary.shy.get(token.text.replace("'", ""))
        after = _following(tokens, index)
        if not owners or (token.kind == "NUMBER" and after and after[0].kind in _MEASURES):
            continue
        leading = reversed(tokens[max(index - 6, 0) : index])
        passed = _BEFORE_LEVEL - {"AND", "COMMA"} if token.kind in NAMES else _BEFORE_LEVEL
        before = next((other for other in leading if other.kind not in passed), None)
        beside = [column_of(other) for other in [*([before] if before else []), *after]]
        written = query[token.start : token.end]
        is_proper = written in vocabulary.spellings and written != token.text
        is_proper &= token.start > 0 or written[1:] != token.text[1:] or not query[1:2].isascii()
        is_place = token.kind == "SKIP" and before is not None and before.kind == "IN"
        columns = [column for column in owners if column in beside]
        if token.kind in ("ARTICLE", "IN", "ON", "OR", "AT") and not is_proper:
            # These words stand beside names all the time, so they must follow their own column's.
            columns = columns if index and tokens[index - 1].value in columns else []
        if not columns and (is_place or (is_proper and token.kind not in NAMES)):
            columns = list(owners)
        senses = [vocabulary.level_sense(column, owners[column]) for column in columns]
        if senses:
            token.mean(senses[0] if len(senses) == 1 else Sense("SEVERAL", senses))


def _concept(token: Token, before: list[Token], vocabulary: Vocabulary) -> Sense:
    """The variable that a word such as "cheaper" or 降价 implies."""
    subject = next((other for other in reversed(before) if other.kind not in _BEFORE_CONCEPT), None)
    if subject and subject.kind in ("INPUT", "OUTCOME"):
        name = f"{key(subject.value)} {subject.text}"
        is_rivals = token.value == "price" and vocabulary.is_rivals(subject.value)
        if is_rivals or any(word in name for word in SYNONYMS[token.value]):
            return Sense("SKIP")  # 竞品降价 is the rival's price.
    names = vocabulary.called(token.value)
    if len(names) != 1:
        known = names or vocabulary.spec.named("lever", "condition")
        names = [choose(Unclear(token, say("does not say which variable it means"), known), names)]
    return vocabulary.name_sense(names[0])


def _is_a_noun(token: Token, before: Token, vocabulary: Vocabulary) -> bool:
    is_led = before.text in ("the", "our") or before.kind in (
        "ARTICLE",
        "NOT",
        "USE",
        "OF",
        "NUMBER",
        "COUNT",
    )
    return is_led and token.text in vocabulary.contested


def _completes_name(token: Token, before: list[Token], vocabulary: Vocabulary) -> bool:
    """Whether it ends a name said in two pieces: "the competitor cut its price"."""
    owner = next((other for other in reversed(before) if other.kind not in _BEFORE_CONCEPT), None)
    if owner is None or owner.kind != "INPUT" or owner.value == token.value:
        return False
    is_ours = any(
        other.text in ("our", "we", "我们") for other in before if other.start > owner.start
    )
    if is_ours:
        return False
    if token.text in SYNONYMS["price"] and vocabulary.is_rivals(owner.value):
        return True
    word = "price" if token.text in ("price", "prices") else key(token.value)
    is_split = not any(same in owner.text for same in SYNONYMS.get(word, [word]))
    return is_split and key(owner.value).endswith(f" {word}")


def _is_discounting(token: Token, rest: list[Token]) -> bool:
    """In "discount the price", discount is a verb, though a variable bears the name."""
    following = next((other for other in rest if other.kind not in ("SKIP", "ON")), None)
    is_verb = WORDS.entries.get(token.text, _UNKNOWN)[0].kind == "DISCOUNT"
    return is_verb and following is not None and following.text in ("price", "prices")


def _choose(token: Token, neighbours: list[Token], vocabulary: Vocabulary) -> Sense:
    """Of a word's meanings, the level whose column is named beside it."""
    senses: list[Sense] = token.value
    beside = {column_of(other) for other in neighbours}
    chosen = [sense for sense in senses if sense.kind in LEVELS and sense.value[0] in beside]
    if len(chosen) == 1 or all(sense.kind == "UNIT" for sense in senses):
        return (chosen or senses)[0]
    # "Paid" in "paid search" is a part of several names, and its neighbour says which.
    if (
        len(same := [sense for sense in senses if sense.kind in NAMES and sense.value in beside])
        == 1
    ):
        return same[0]
    if {sense.value for sense in senses} == set(vocabulary.spending):  # "Ad spend."
        return Sense("CHANNELS", "all")
    names = [" ".join(map(str, v)) if kind in (*LEVELS, "FAMILY") else v for kind, v in senses]
    options = [sense for sense in senses if sense.kind != "FAMILY"]
    return choose(Unclear(token, say("has more than one reading"), names), options)


def _is_unknown_label(token: Token, query: str) -> bool:
    """The A of "site A" is no article, even where the table has no such site."""
    is_capital = token.kind == "ARTICLE" and query[token.start : token.end] == "A"
    opens_sentence = (
        re.search(r"(^|[.?!:] )$", query[: token.start]) and query[token.end :][:1] == " "
    )
    return is_capital and not opens_sentence and not query.isupper()
