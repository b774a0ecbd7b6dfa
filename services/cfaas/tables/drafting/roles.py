"""Each column's role, and the reason for it."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations
from statistics import median

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.spec import Kind, Role
from cfaas.tables import words
from cfaas.tables.drafting.column import Column, is_fixed_within
from cfaas.tables.drafting.keys import Keys
from cfaas.tables.limits import MAX_LEVELS

_MOST_PERIODS = 16  # Numbered periods get an effect each, and more of them a curve.
_MOST_ARMS = 8  # An offer's code with more values is an id.
_MOST_MEDIATORS = 4  # Each is a model of its own.
_FEWEST_TO_MATCH = 20  # Fewer values may be in the same order by chance.
_PAIRED = 0.5  # The least correlation between a channel's spend and what it buys.
BY_PLACE = say("No name says what is measured, and this is the last column that could be.")


@dataclass(frozen=True)
class Guess:
    role: Role
    reason: str
    is_sure: bool = False
    kind: Kind | None = None
    """Where it is not the column's own."""
    follows_levers: bool = False
    """Then adjusting for it would hide a part of their effect."""


CHANNEL_SPEND = Guess("lever", say("It looks like a channel's spend, beside a count that it buys."))
_UNKNOWN = Guess("condition", say("Its name says nothing. It is no condition if a lever moves it."))
_UNCLEAR = Guess("condition", say("It may be a result, or a cause of one."))
_RESULT = Guess("outcome", say("Its name says that it is a result."))
_BOUGHT = Guess("label", say("It follows the spend that buys it."), follows_levers=True)


def guess_roles(columns: list[Column], keys: Keys, outcome: str | None) -> dict[str, Guess]:
    """`columns` are those that are no key. `outcome` is the one that the user named."""
    by_name = {column.name: column for column in columns}
    is_ad_report = any(column.says(*words.FUNNEL[:2], "campaign|计划") for column in columns)
    guesses = {column.name: _guess(column, keys, is_ad_report) for column in columns}

    def levers() -> list[Column]:
        return [by_name[name] for name, guess in guesses.items() if guess.role == "lever"]

    guesses |= _channels([*levers(), *(c for c in columns if guesses[c.name] is _UNKNOWN)])
    is_trial = any(lever.kind != "number" and lever.says(words.OFFER) for lever in levers())
    if is_trial and not (keys.time or is_ad_report):
        guesses |= {lever.name: _RESULT for lever in levers() if lever.says(words.OWN_SPEND)}
    guesses |= _outcomes(by_name, guesses, outcome)
    guesses |= _copies(columns, guesses)
    bought = [c for c in columns if guesses[c.name] is _BOUGHT and c.says(*words.FUNNEL)]
    if all(lever.says(words.SETTING) for lever in levers()):
        medium = Guess("lever", say("It measures a channel whose spend the table lacks."))
        unbought = Guess("condition", say("No lever here seems to buy it."))
        guesses |= {c.name: medium if c.says(words.SPEND) else unbought for c in bought}
    elif len(bought) <= _MOST_MEDIATORS:
        mediator = Guess("outcome", _BOUGHT.reason, follows_levers=True)
        guesses |= {column.name: mediator for column in bought}
    return guesses


def _outcomes(
    columns: dict[str, Column], guesses: dict[str, Guess], named: str | None
) -> dict[str, Guess]:
    """The changes that leave at least one outcome."""
    results = [name for name, guess in guesses.items() if guess.role == "outcome"]
    if named is not None:
        other = Guess("label", say("It is another result."), follows_levers=True)
        return dict.fromkeys(results, other) | {named: Guess("outcome", say("You named it."), True)}
    if results:
        return {}
    for name in reversed(guesses):
        if guesses[name] is _UNCLEAR:
            return {name: _RESULT}
    for stage in reversed(words.FUNNEL):
        for name in reversed(guesses):
            if guesses[name] is _BOUGHT and columns[name].says(stage):
                return {
                    name: Guess("outcome", say("It is the last step towards a sale that is shown."))
                }
    return {_last_measure(columns, guesses): Guess("outcome", BY_PLACE)}


def _copies(columns: list[Column], guesses: dict[str, Guess]) -> dict[str, Guess]:
    """Conditions that are a lever or an outcome on another scale, as its logarithm is."""
    numbers = [c for c in columns if c.kind == "number" and c.levels >= _FEWEST_TO_MATCH]
    found = {}
    for source in (c for c in numbers if guesses[c.name].role in ("lever", "outcome")):
        order = source.numbers.arg_sort().head(source.numbers.count())
        for column in (c for c in numbers if guesses[c.name] is _UNKNOWN):
            values = column.numbers.gather(order).drop_nulls()
            if len(values) >= _FEWEST_TO_MATCH and values.is_sorted():
                reason = say(
                    "It rises exactly as a lever or an outcome does, so it is made from that."
                )
                found[column.name] = Guess("label", reason, follows_levers=True)
    return found


def _guess(column: Column, keys: Keys, is_ad_report: bool) -> Guess:
    is_calendar = column in keys.other_times or (column.is_whole and column.says(words.CALENDAR))
    if is_calendar and keys.time:
        return Guess("label", say("The time accounts for it already."), is_sure=True)
    if column.is_id and not (column.says(words.OFFER) and column.levels <= _MOST_ARMS):
        return _identifier(column, keys)
    if column.kind == "category" and (column.levels > MAX_LEVELS or _is_rare(column)):
        return Guess(
            "label", say("It has too many values to adjust for."), is_sure=not column.repeats
        )
    if column.kind == "category" and column.merged.n_unique() == 1:
        return Guess("label", say("It has one value."), is_sure=True)
    if column in keys.other_times and not column.says(words.DURATION):
        kind: Kind | None = "category" if column.levels <= _MOST_PERIODS else None
        return Guess("condition", say("It is a period, and no lever moves that."), True, kind)
    if named := _by_name(column, is_ad_report):
        return named
    if column.kind == "category" and is_fixed_within(column, keys.entities):
        return Guess("label", say("It describes the entity."), is_sure=True)
    return _UNKNOWN


def _is_rare(column: Column) -> bool:
    return column.levels > _MOST_ARMS and not column.repeats


def _identifier(column: Column, keys: Keys) -> Guess:
    if is_fixed_within(column, keys.entities):
        return Guess("label", say("It describes the entity."), is_sure=True)
    if column.repeats and 1 < column.levels <= MAX_LEVELS:
        return Guess(
            "condition", say("It is an id that repeats, so it is adjusted for."), True, "category"
        )
    return Guess("label", say("It is an id."), is_sure=not column.repeats)


def _by_name(column: Column, is_ad_report: bool) -> Guess | None:
    if column.says(words.OUTSIDE):
        return Guess("condition", say("Its name says that others set it."))
    if column.says(words.EARLIER):
        return Guess("condition", say("Its name says that it came before."))
    if column.says(words.RATIO):
        return Guess("label", say("It is worked out from spend and results."), follows_levers=True)
    is_measure = column.kind != "category" or column.levels == 2
    lever = f"{words.LEVER}|{words.COST}" if is_ad_report else words.LEVER
    is_given = column.says(f"^(?:{words.GIVEN})")  # A lever may well move 'oven temperature'.
    # Of the words in a name, the last says what it is: 'ad revenue', 'sales price'.
    said = [
        (words.GIVEN, Guess("condition", say("Its name says that no lever moves it."), is_given)),
        (lever, Guess("lever", say("Its name says that you set it."))),
        (words.COST, Guess("condition", say("It is a cost, which you are taken not to set."))),
    ]
    if is_measure:
        said += [(stage, _BOUGHT) for stage in words.FUNNEL]
        said += [(words.OUTCOME, _RESULT), (words.PERHAPS_OUTCOME, _UNCLEAR)]
    pattern, guess = max(said, key=lambda pair: words.place(column.name, pair[0]))
    return guess if column.says(pattern) else None


def _channels(columns: list[Column]) -> dict[str, Guess]:
    """Two families of columns over the same channels: money, and counts that rise with it."""
    families: dict[tuple[bool, str], dict[str, Column]] = defaultdict(dict)
    for column in columns:
        parts = re.split(r"[ _.\-]+", column.name)
        if len(parts) > 1 and column.kind == "number" and (column.numbers >= 0).all():
            families[True, parts[0]][" ".join(parts[1:])] = column
            families[False, parts[-1]][" ".join(parts[:-1])] = column
    found: dict[str, Guess] = {}
    for money, counts in permutations([one for one in families.values() if len(one) > 1], 2):
        pairs = [(money[channel], counts[channel]) for channel in money.keys() & counts.keys()]
        if len(pairs) < 2 or any(a.is_whole or not b.is_whole for a, b in pairs):
            continue
        if median(pl.select(pl.corr(a.numbers, b.numbers)).item() for a, b in pairs) > _PAIRED:
            found |= {column.name: CHANNEL_SPEND for column in money.values()}
            found |= {column.name: _BOUGHT for column in counts.values()}
    return found


def _last_measure(columns: dict[str, Column], guesses: dict[str, Guess]) -> str:
    """People put what they measure last."""
    names = [
        name
        for name in reversed(guesses)
        if columns[name].kind != "category" or (columns[name].levels == 2 and columns[name].repeats)
    ]
    if not names:
        raise no_outcome()

    def rank(name: str) -> tuple[bool, bool, bool]:
        guess = guesses[name]
        return guess is not _UNKNOWN, guess.is_sure, guess.role != "condition"

    return min(names, key=rank)


def no_outcome() -> InvalidInput:
    return InvalidInput(
        say(
            "No column holds numbers or yes and no, so none can be the outcome. Add what you"
            " measure."
        ),
        code="no_outcome",
    )
