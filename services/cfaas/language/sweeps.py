"""Reads several values for a lever: "at $4, $5 and $6", "from 0 to 20% in steps of 5"."""

from dataclasses import replace
from typing import Any

from cfaas.language.frames import Frame, Read
from cfaas.language.idioms import as_what_if
from cfaas.language.meaning import Meaning
from cfaas.language.patterns import Sentence, joined
from cfaas.language.phrases import quantity_of
from cfaas.language.tokens import Token, Unclear
from cfaas.language.units import rounded
from cfaas.messages import say

MOST_VALUES = 50
_ITEM = "<quantity>"
_LIST = f"{_ITEM} ((<joiner>+|VERSUS) {_ITEM}){{2,}}|{_ITEM} OR {_ITEM}"
_RANGE = (
    f"(FROM|BETWEEN)? {_ITEM} TRY? (<range>|AND) {_ITEM} COMMA? (BY {_ITEM}|(IN|BY|AT|WITH)?"
    f" ((STRIDE|EACH) OF? {_ITEM} STRIDE?|{_ITEM} STRIDE))"
)


def read_sweep(frame: Frame) -> Read:
    """Each value is read in the list's place, so that it means what it would alone."""
    for token in frame.find(
        "SPAN", after="<ends_quantity>|IN", before="OF <quantity>|<stop>|OUTCOME"
    ):
        token.kind = "STRIDE" if token.value == "step" and frame.find("FROM|BETWEEN") else "SPAN"
    for token in frame.all("PER"):  # "10/20/30"
        if token.text == "/" and token in frame.find(
            "PER", after="<ends_quantity>", before="UNIT? NUMBER"
        ):
            token.kind = "OR"
    for token in frame.find(
        "INPUT", after="(TRY|CONTRAST) ((?!COMMA) ANY)* (ALL|EACH|EVERY) NUMBER?"
    ):
        levels = frame.vocabulary.columns[token.value].levels
        if frame.vocabulary.role(token.value) == "lever" and len(levels) > 1:
            frame.take("(ALL|EACH|EVERY) NUMBER?", before="INPUT")
            listed = [
                one
                for level in levels
                for one in (joined([token], "OR"), joined([token], "LEVEL", (token.value, level)))
            ]
            frame.replace([token], [joined([token], "TRY"), *listed[1:]])
    if not frame.all("OR", "COMMA", "AND", "VERSUS", "STRIDE", "TRY"):
        return None
    frame.take_all("ROWS", after="NUMBER", before="<joiner> NUMBER")
    pair = f"|{_ITEM} (AND|COMMA) {_ITEM}" if frame.all("TRY") else ""
    if frame.all("BETTER"):
        return None
    lists: list[tuple[Token, list[list[Token]]]] = []
    ends = "(?!SPAN|<date>|<measure>|NUMBER)"
    begins = "(?!<date>|BETWEEN|LABEL|ROWS|SPAN|NUMBER|UNIT|SIGN) ANY"
    if frame.find(_LIST):
        frame.take_all("BY|MULTIPLY", after="<ends_quantity>", before="(PER SPAN)? INPUT")
    while run := frame.find(_RANGE) or frame.find(_LIST + pair, after=begins, before=ends):
        lists.append((place := joined(run, "VALUES"), _values(run)))
        frame.replace(run, [place])
    several = "LEVEL (<joiner>+ LEVEL){2,}" + ("|LEVEL (AND|COMMA|OR) LEVEL" if pair else "")
    for run in (
        [frame.find(several)]
        if frame.all("TRY", "CONTRAST", "EACH", "GROUP", "OR") and not frame.all("WHERE", "WHEN")
        else []
    ):
        columns = {token.value[0] for token in run if token.kind == "LEVEL"}
        if len(columns) == 1 and frame.vocabulary.role(*columns) == "lever":
            lists.append((place := joined(run, "VALUES"), [[t] for t in run if t.kind == "LEVEL"]))
            frame.replace(run, [place])
    if not lists:
        return None
    frame.take_all("TRY|CONTRAST|EACH|SHOULD", before="(?!LABEL|SPAN)")
    frame.take_all("SPAN", after="START", before="INPUT")  # "Step the oven from..."
    frame.take_all("DIFFERENCE")
    frame.take_all("WHICH (IS|NUMBER)* (BEST|UP|BETTER)|ROI")

    def read(changed: Token | None = None, value: list[Token] | None = None) -> dict[str, Any]:
        words = Sentence(list(frame.tokens))
        for place, values in lists:
            words.replace([place], value if value and place is changed else values[0])
        words.tokens = [replace(token) for token in words.tokens]
        return Meaning(as_what_if(words), frame.setting).fields

    fields, grid = read(), dict[str, Any]()
    for place, values in lists:
        readings = [fields, *(read(place, value) for value in values[1:])]
        changes = [reading.get("intervention", {}) for reading in readings]
        moved = {name for one in changes for name in one if one[name] != changes[0].get(name)}
        is_alike = all(
            one | {"intervention": 0} == fields | {"intervention": 0} for one in readings
        )
        if (
            len(moved) != 1
            or not is_alike
            or any(one.keys() != changes[0].keys() for one in changes)
        ):
            raise Unclear(place, say("offers a choice. Ask each question on its own"))
        grid |= {name: [one[name] for one in changes] for name in moved}
    fixed = {name: its for name, its in fields.pop("intervention").items() if name not in grid}
    return "sweep", fields | {"grid": grid} | ({"intervention": fixed} if fixed else {})


def _values(run: list[Token]) -> list[list[Token]]:
    words, items = Sentence(list(run)), []
    while item := words.take(_ITEM):
        items.append(item)
        if words.tokens and not words.find(_ITEM):
            break
    if any(token.kind in ("STRIDE", "EACH", "BY") for token in run):
        return _range(run, items)
    # "5, 10 or 15%" says its measure once.
    shared = [
        token for token in items[-1][-1:] if token.kind in ("PERCENT", "UNIT", "POINTS", "TIMES")
    ]
    return [item + shared * all(t.kind in ("NUMBER", "SIGN") for t in item) for item in items]


def _range(run: list[Token], items: list[list[Token]]) -> list[list[Token]]:
    first, last, stride = (quantity_of(item) for item in items)
    size = stride.value * (
        0.01 if stride.unit and stride.unit.endswith("*0.01") and stride.unit != last.unit else 1
    )
    count = (last.value - first.value) / size if size > 0 else -1
    if not 1 <= count < MOST_VALUES:
        raise Unclear(joined(run), say("is no range of 2 to {most} values", most=MOST_VALUES))
    measure = [
        replace(t, start=run[-1].end, end=run[-1].end)
        for t in items[1]
        if t.kind in ("PERCENT", "UNIT")
    ]
    numbers = [rounded(first.value + at * size) for at in range(int(count + 1e-9) + 1)]
    if first.signed:  # "From -10% to +10%" is of steps.
        return [
            [joined(run, "SIGN", -1.0 if n < 0 else 1.0), joined(run, "NUMBER", abs(n)), *measure]
            for n in numbers
        ]
    return [[joined(run, "TO"), joined(run, "NUMBER", n), *measure] for n in numbers]
