"""Patterns over the kinds of tokens, and a sentence from which phrases are taken by them."""

import re
from functools import cache

from cfaas.language.tokens import Token

_CLASSES = {
    "quantity": "SIGN? UNIT? (NUMBER|TENS)+ AND_HALF? MAGNITUDE* (PERCENT|POINTS|UNIT|TIMES)?",
    "date": "DATE|MONTH|QUARTER|HALF_YEAR|YEARS_AGO|LAST_YEAR|SLASHED|DAY|YEAR|STEP",
    "opens_quantity": "NUMBER|TENS|FRACTION|SIGN|CURRENCY|REBATE|FACTOR|FACTOR_OF",
    "ends_quantity": "NUMBER|TENS|FRACTION|MAGNITUDE|PERCENT|POINTS|TIMES|UNIT|FACTOR",
    "measure": "PERCENT|POINTS|TIMES|UNIT|MAGNITUDE|SPAN",
    "ratio": "PERCENT|FRACTION|TIMES|FACTOR",
    "direction": "UP|DOWN",
    "verb": "UP|DOWN|SET|CHANGE|STOP|MULTIPLY|DIVIDE|MATCH|UNDERCUT|DISCOUNT|FACTOR|OWN_VERB|LIMIT",
    "joiner": "AND|OR|COMMA",
    "stop": "END|AND|COMMA|IF|WITH|WHEN|WHERE|ASK|VERSUS",
    "relative": "LAST|RECENT|NEXT|THIS|FIRST",
    "noun": "ROWS|LABEL",
    "range": "TO|DASH|THROUGH",
    "place": "IN|ON|AT|OVER|OF",
}


def pattern(kinds: str) -> str:
    """A regular expression over kinds that each end in a comma. <name> is a class of them."""
    kinds = re.sub(r"<(\w+)>", lambda name: f"(?:{_CLASSES[name[1]]})", kinds)
    return re.sub(r"[A-Z_]{2,}", r"(?:\g<0>,)", kinds).replace(" ", "").replace("ANY", r"\w+")


@cache
def _compiled(kinds: str, after: str, before: str) -> re.Pattern[str]:
    left, middle, right = map(pattern, (after, kinds, before))
    return re.compile(f"(?<=,)(?:{left})(?P<it>{middle})(?={right})")


class Sentence:
    """The tokens that are still to be accounted for."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens = tokens

    def all(self, *kinds: str) -> list[Token]:
        return [token for token in self.tokens if token.kind in kinds]

    def find(self, kinds: str, after: str = "", before: str = "") -> list[Token]:
        """The first run of tokens that fits, between neighbours that do."""
        return self.tokens[self._place(kinds, after, before)]

    def take(self, kinds: str, after: str = "", before: str = "") -> list[Token]:
        place = self._place(kinds, after, before)
        found, self.tokens[place] = self.tokens[place], []
        return found

    def take_all(self, kinds: str, after: str = "", before: str = "") -> list[Token]:
        found: list[Token] = []
        while more := self.take(kinds, after, before):
            found += more
        return found

    def replace(self, run: list[Token], tokens: list[Token]) -> None:
        at = self.index(run[0])
        self.tokens[at : at + len(run)] = tokens

    def index(self, token: Token) -> int:
        return next(at for at, other in enumerate(self.tokens) if other is token)

    def _place(self, kinds: str, after: str, before: str) -> slice:
        text = ",".join([",START", *(token.kind for token in self.tokens), "END,"])
        if not (found := _compiled(kinds, after, before).search(text)):
            return slice(0, 0)
        start = text.count(",", 0, found.start("it")) - 2
        return slice(start, start + found["it"].count(","))


def joined(run: list[Token], kind: str = "", value: object = None) -> Token:
    """One token that stands where the run did."""
    return Token(kind, value, run[0].start, run[-1].end)
