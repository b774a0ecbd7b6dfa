"""Runs the grammar, and gives each phrase its value."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Literal

import lark

from cfaas.language.choices import leave_out
from cfaas.language.tokens import Sense, Token, Unclear
from cfaas.messages import say
from cfaas.schemas.catalog import Level

Form = Literal[
    "plain",
    "percent",
    "points",
    "loose_points",
    "fraction",
    "times",
    "times_added",
    "factor",
    "rebate",
]


@dataclass(frozen=True)
class Quantity:
    value: float
    form: Form = "plain"
    unit: str | None = None
    signed: bool = False


@dataclass(frozen=True)
class Amount:
    quantity: Quantity
    marker: str | None
    """TO_VALUE, BY, or none."""
    origin: Quantity | None = None


@dataclass(frozen=True)
class LevelPhrase:
    column: str
    values: list[Level]
    excluded: bool = False
    is_goal: bool = False
    origin: Level | None = None


@dataclass(frozen=True)
class Period:
    """Dates as they were said. periods.py places them on the table's timeline."""

    shape: str
    dates: list[Token] = field(default_factory=list)
    count: float = 1
    span: str = ""
    is_named: bool = False
    """ "Next month", and not "the next month" or "the next 3 months"."""


@dataclass(frozen=True)
class Clause:
    link: Token | None
    phrases: list[Token]


class _Parts(list[Token]):
    """A rule's children."""

    def all(self, *kinds: str) -> list[Token]:
        return [part for part in self if part.kind in kinds]

    def kind(self, *kinds: str) -> str | None:
        return next((part.kind for part in self.all(*kinds)), None)

    def value(self, *kinds: str, default: Any = None) -> Any:
        return next((part.value for part in self.all(*kinds)), default)

    @property
    def whole(self) -> Token:
        return Token("", None, self[0].start, self[-1].end)


def _number(parts: _Parts) -> Sense:
    terms = [part.value for part in parts.all("NUMBER", "TENS")]
    if terms[1:] and terms[1] >= 10:
        raise Unclear(parts.whole, say("is not one number"))
    value = sum(terms) + (0.5 if parts.kind("AND_HALF") else 0)
    value *= math.prod(part.value for part in parts.all("MAGNITUDE"))
    if value > 1e18:
        raise Unclear(parts.whole, say("is too large"))
    return Sense("NUMBER", value)


def _quantity(parts: _Parts) -> Sense:
    value = parts.value("NUMBER", "FRACTION", "FACTOR", "REBATE") * parts.value("SIGN", default=1)
    units = [part.value for part in parts.all("CURRENCY", "UNIT", "SPAN")]
    forms: dict[str, Form] = {
        "PERCENT": "percent",
        "POINTS": "loose_points" if parts.value("POINTS") == "loose" else "points",
        "TIMES": "times_added" if parts.value("TIMES") else "times",
        "FACTOR_OF": "times",
        "FACTOR": "factor",
        "REBATE": "rebate",
        "FRACTION": "plain" if units else "fraction",
    }
    form: Form = next((form for kind, form in forms.items() if parts.kind(kind)), "plain")
    if len(set(units)) > 1 or (units and form != "plain"):
        raise Unclear(parts.whole, say("has two units"))
    if form == "points":
        value *= parts.value("POINTS") or 1
    return Sense(
        "QUANTITY", Quantity(value, form, next(iter(units), None), bool(parts.kind("SIGN")))
    )


def quantity_of(run: list[Token]) -> Quantity:
    """Of tokens that the grammar has not seen."""
    figures = _Parts(_Parts(run).all("NUMBER", "TENS", "AND_HALF", "MAGNITUDE"))
    rest = _Parts(token for token in run if token not in figures)
    if figures:
        rest.append(Token(*_number(figures), run[0].start, run[-1].end))
    quantity: Quantity = _quantity(rest).value
    return quantity


def _amount(parts: _Parts) -> Sense:
    *origin, quantity = (part.value for part in parts.all("QUANTITY"))
    return Sense("AMOUNT", Amount(quantity, parts.kind("TO_VALUE", "BY"), *origin))


def _reference(parts: _Parts) -> Sense:
    directions = {"gt": "UP", "lt": "DOWN"}
    if parts[0].kind == "BEYOND" and parts[0].value not in directions:
        raise Unclear(parts.whole, say("is no single value"))
    lead = directions[parts[0].value] if parts[0].kind == "BEYOND" else parts[0].kind
    return Sense("REFERENCE", (lead, parts.value("INPUT")))


def _test(parts: _Parts) -> Sense:
    operators = [parts.value("COMPARE", "OR_SO")] if not parts.kind("UP_TO") else ["gte", "lte"]
    quantities = [part.value for part in parts.all("QUANTITY")]
    return Sense("TEST", dict(zip(operators, quantities, strict=True)))


def _levels(parts: _Parts) -> Sense:
    columns, values = zip(*(part.value for part in parts.all("LEVEL", "MEMBER")), strict=True)
    if len(set(columns)) > 1:
        raise Unclear(parts.whole, say("lists values of different columns"), dict.fromkeys(columns))
    if parts.kind("FROM_VALUE"):
        return Sense("LEVELS", LevelPhrase(columns[0], [values[1]], is_goal=True, origin=values[0]))
    excluded, is_goal = bool(parts.kind("EXCEPT", "ASIDE")), bool(parts.kind("TO_VALUE"))
    levels = LevelPhrase(columns[0], list(dict.fromkeys(values)), excluded, is_goal)
    return Sense("MEMBERS" if parts.kind("MEMBER") else "LEVELS", levels)


def _anchor(parts: _Parts) -> Sense:
    """Words in a row narrow each other down, as "storm Sandy" does."""
    choices: list[frozenset[str]] = parts[0].value
    for part in parts[1:]:
        choices = [both for one in choices for other in part.value if (both := one & other)]
    if len(choices) != 1:
        names = sorted({name for part in parts for choice in part.value for name in choice})
        raise Unclear(parts.whole, say("does not name one anchor"), names)
    return Sense("ANCHOR", sorted(choices[0]))


def _date(parts: _Parts) -> Sense:
    fields: dict[str, Any] = {}
    for part in parts:
        new = part.value if part.kind == "DATE" else {part.kind.lower(): part.value}
        if fields.keys() & new.keys():
            raise Unclear(parts.whole, say("is not one date"))
        fields |= new
    return Sense("DATE", fields)


def _period(shape: str) -> Callable[[_Parts], Sense]:
    def read(parts: _Parts) -> Sense:
        ends = ("LATER_DATE", "EARLIER", "ONWARD", "SINCE", "THROUGH", "BEFORE", "AFTER", "FIRST")
        marks = [part.kind for part in parts.all(*ends)]
        said = shape
        if shape in ("bounded", "stretch") and marks:
            said = "THROUGH" if "THROUGH" in marks else marks[-1]
        count, span = parts.value("NUMBER", default=1), parts.value("SPAN", default="")
        is_named = parts.value("NEXT") == "named" and not parts.kind("NUMBER")
        return Sense("PERIOD", Period(said, parts.all("DATE"), count, span, is_named))

    return read


_BUILDERS: dict[str, Callable[[_Parts], Sense]] = {
    "number": _number,
    "quantity": _quantity,
    "amount": _amount,
    "reference": _reference,
    "test": _test,
    "levels": _levels,
    "members": _levels,
    "anchor": _anchor,
    "anchors": lambda parts: Sense("ANCHORS", [n for p in parts.all("ANCHOR") for n in p.value]),
    "group": lambda parts: Sense("GROUP", (parts[0].value or parts[0].kind, parts[1].value)),
    "bucket": lambda parts: Sense(
        "BUCKET", (parts[0].kind, parts.value("NUMBER", default=1), parts[-1].value)
    ),
    "date": _date,
    **{
        shape: _period(shape)
        for shape in ("range", "run", "bounded", "stretch", "horizon", "lasting", "week")
    },
}
_REASONS = {
    "NO_DATES": say("names no exact dates. Give the first and the last"),
    "OF_IT": say("is a share of something that is not named. Give the change itself"),
    "OR": say("offers a choice. Ask each question on its own"),
    "RANGE": say("is a range of names. List them"),
    "SOME_ROWS": say("does not say which rows. Name them"),
    "UNKNOWN_ROWS": say("names rows that this table does not have"),
    "VAGUE": say("chooses rows by no exact test. Give a value, as in 'above 30'"),
}
"""Kinds of token that the grammar has no place for, and why."""
_SMALL = {"TO", "BY", "FROM", "THAT", "THAN", "GROUP", "PER", "EACH", "APIECE", "LAST", "FIRST"}
_SMALL |= {
    "SHOULD",
    "BEST",
    "NEED",
    "WHO",
    "MOST",
    "WHICH",
    "AHEAD",
    "THROUGH",
    "SINCE",
    "LEVERS",
    "FREE",
}
_MOST_MENDED = 80
_JOINING = {"TO", "BY", "FROM", "THAT", "APIECE"}
"""These only join words, and mean nothing unless a value follows."""
_VALUES = {"NUMBER", "TENS", "CURRENCY", "SIGN", "FRACTION", "LEVEL", "MEMBER", "DATE", "MONTH"}
_PARSER = lark.Lark(
    (files(__package__) / "grammar.lark").read_text("utf-8"),
    start="question",
    parser="lalr",
    maybe_placeholders=False,
)


def _build(node: Any) -> Token:
    if isinstance(node, lark.Token):
        token: Token = node.value
        return token
    parts = _Parts(_build(child) for child in node.children)
    return Token(*_BUILDERS[node.data](parts), parts[0].start, parts[-1].end)


def parse(tokens: list[Token]) -> list[Clause]:
    parser = _PARSER.parse_interactive()
    for index, token in enumerate(tokens):
        terminal = lark.Token(token.kind, "")
        terminal.value = token
        try:
            parser.feed_token(terminal)
        except lark.UnexpectedToken:
            return _without_one(tokens, index)
    try:
        tree = parser.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedToken:
        return _without_one(tokens, len(tokens) - 1)
    links = [None, *(_build(link) for link in tree.children[1::2])]
    return [
        Clause(link, [_build(phrase) for phrase in clause.children])
        for link, clause in zip(links, tree.children[::2], strict=True)
    ]


def _without_one(tokens: list[Token], index: int) -> list[Clause]:
    """A suggestion may do without a small word that has no place. Anything else is refused."""
    near = range(max(index - 1, 0), index + 1)
    reason = _REASONS.get(tokens[index].kind, say("is not understood where it stands"))
    doubt = Unclear(_Parts(tokens[near[0] : index + 1]).whole, reason)
    spare = [at for at in near if tokens[at].kind in _SMALL]
    if not spare or len(tokens) > _MOST_MENDED:
        raise doubt
    following = [token.kind for token in tokens[spare[-1] + 1 :][:1]]
    if tokens[spare[-1]].kind not in _JOINING or set(following) & _VALUES:
        leave_out(Unclear(tokens[spare[-1]], reason))
    return parse(tokens[: spare[-1]] + tokens[spare[-1] + 1 :])
