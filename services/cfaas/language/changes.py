"""Turns a statement into a change or a test, or refuses it."""

from typing import Any

from cfaas.language.lexicon import SYNONYMS
from cfaas.language.phrases import Amount, Quantity
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Statement
from cfaas.language.tokens import Unclear, key
from cfaas.language.units import conversion, rounded, value_of, whole
from cfaas.language.vocabulary import Vocabulary
from cfaas.schemas.catalog import Level

_NOTHING = {"none", "no", "off", "nothing", "无", "否", "没有"}
_SIGNS = {"UP": 1, "DOWN": -1, "DISCOUNT": -1}


def implied_target(statement: Statement, vocabulary: Vocabulary) -> str:
    """The variable of "20% off" or "above 30°C", which name none."""
    names = [name for name in vocabulary.spec.named("lever", "condition") if name in vocabulary.columns]
    fitting: list[str] = []
    if statement.is_rebate:
        senses = [*vocabulary.meaning("price"), *vocabulary.meaning("discount")]
        fitting = [sense.value for sense in senses if sense.kind == "INPUT"]
    elif statement.reference:  # "Match the rival's price."
        unit = key(vocabulary.spec.variables[statement.reference].unit or "")
        levers = vocabulary.spec.named("lever")
        fitting = [name for name in levers if conversion(f"={unit}", name, vocabulary)]
        fitting = fitting or [s.value for s in vocabulary.meaning("price") if "price" in statement.reference]
    elif unit := next(iter(statement.tests.values()), Quantity(0)).unit:
        fitting = [name for name in names if conversion(unit, name, vocabulary)]
    if len(fitting) != 1:
        raise Unclear(statement, "does not say which variable it means", fitting or names)
    return fitting[0]


def level_of(statement: Statement, column: str, vocabulary: Vocabulary) -> list[Level]:
    """The levels that a binary or category is said to have."""
    levels = vocabulary.columns[column].levels
    is_binary = vocabulary.kind(column) == "binary"
    said: list[Level] = []
    if statement.levels:
        said = statement.levels.values
    elif statement.amount and statement.amount.quantity.form == "plain":
        said = [level for level in levels if level == statement.amount.quantity.value]
    elif is_binary and not statement.has_value:
        said = levels[-1:]
    if not said or statement.verb not in (*WEAK_VERBS, "STOP") or statement.reference:
        raise Unclear(statement, f"names no value of {column}", levels)
    if statement.verb == "CHANGE" and (statement.denial or not statement.has_value):
        raise Unclear(statement, f"does not say what {column} becomes", levels)
    return said


def is_denied(statement: Statement) -> bool:
    if statement.denial and statement.verb == "STOP":
        raise Unclear(statement, "denies twice. Say the value itself")
    return bool(statement.denial) or statement.verb == "STOP"


def change_of(statement: Statement, vocabulary: Vocabulary) -> dict[str, Any]:
    column = statement.target
    assert column is not None
    if statement.denial in ("EXCEPT", "IGNORE"):
        raise Unclear(statement, "names no rows or anchor to leave out")
    if vocabulary.kind(column) != "number":
        return {"set": _state(statement, column, vocabulary)}
    if is_denied(statement):
        if statement.amount or statement.verb not in (None, "OWN_VERB", "STOP"):
            reason = "undoes a change whose size is not recorded. Say the value itself"
            raise Unclear(statement, reason, [f"{column} at a value", f"{column} 10% lower"])
        return {"set": 0}
    if statement.reference and statement.reference != column:
        return {"formula": _formula(statement, column, statement.reference, vocabulary)}
    if statement.amount is None:
        examples = [f"{column} up 10%", f"{column} down 10%", f"{column} at a value"]
        raise Unclear(statement, f"does not say by how much {column} changes", examples)
    return _numeric(statement, statement.amount, column, vocabulary)


def origin_of(statement: Statement, vocabulary: Vocabulary) -> dict[str, Any] | None:
    """The 5 of "from 5 to 6", which is the baseline."""
    if statement.levels and statement.levels.origin is not None:
        return {"set": statement.levels.origin}
    if statement.amount and statement.amount.origin and statement.target:
        origin, goal = statement.amount.origin, statement.amount.quantity
        if origin.form == "plain" and origin.unit is None:  # "From 10 to 20%."
            origin = Quantity(origin.value, goal.form, goal.unit)
        return {"set": value_of(origin, statement.target, vocabulary, statement)}
    return None


def _state(statement: Statement, column: str, vocabulary: Vocabulary) -> Level:
    levels = vocabulary.columns[column].levels
    if is_denied(statement) and not statement.has_value and vocabulary.kind(column) == "category":
        said = [level for level in levels if key(level) in _NOTHING]
    else:
        said = level_of(statement, column, vocabulary)
        if is_denied(statement):
            said = [level for level in levels if level not in said]
    if len(said) != 1:
        raise Unclear(statement, f"does not name one value of {column}", said or levels)
    return said[0]


def _numeric(
    statement: Statement, amount: Amount, column: str, vocabulary: Vocabulary
) -> dict[str, Any]:
    quantity, verb = amount.quantity, statement.verb
    if statement.is_rebate and key(column) in SYNONYMS["discount"] + _aliased(column, vocabulary):
        if quantity.form in ("percent", "rebate") and verb in (*WEAK_VERBS, "DISCOUNT"):
            return {"set": value_of(Quantity(quantity.value, "percent"), column, vocabulary, statement)}
        raise Unclear(statement, f"is not a value of {column}", [f"{column} at 20%"])
    if verb in ("MULTIPLY", "DIVIDE"):
        if quantity.form not in ("plain", "times", "times_added") or quantity.unit or not quantity.value:
            raise Unclear(statement, "needs a plain factor", [f"{column} times 1.1"])
        return {"scale": quantity.value if verb == "MULTIPLY" else 1 / quantity.value}
    if verb in ("MATCH", "UNCHANGED") and amount.marker != "TO_VALUE":
        raise Unclear(statement, "does not say which variable to follow")
    is_relative = "itself" in statement.slots or statement.reference is not None
    is_goal = amount.marker == "TO_VALUE" or (is_relative and verb not in _SIGNS)
    is_goal |= "itself" in statement.slots and amount.marker is None and verb in DIRECTIONS and (
        statement.slots["itself"].start < statement.slots["value"].start
    )
    sign = _sign(statement, quantity, is_goal)
    is_share = whole(column, vocabulary) is not None and not is_relative
    if quantity.form in ("plain", "points") or (quantity.form == "percent" and is_share and not sign):
        value = value_of(quantity, column, vocabulary, statement)
        if sign:
            return {"shift": sign * abs(value)}
        if amount.marker == "BY" or (not is_goal and (verb == "CHANGE" or quantity.form == "points")):
            raise Unclear(statement, "could go up or down", [f"{column} up", f"{column} down"])
        return {"set": value}
    if is_share and quantity.form == "percent" and _order_is(statement, "verb", "value", "target"):
        raise Unclear(statement, "could be a new value or a step", ["to", "by", "by points"])
    if quantity.form == "percent" and not (sign or is_goal):
        raise Unclear(statement, "could go up or down", [f"{column} up", f"{column} down"])
    return {"scale": _factor(statement, quantity, sign)}


def _aliased(column: str, vocabulary: Vocabulary) -> list[str]:
    return [key(sense.value) for sense in vocabulary.meaning("discount") if sense.value == column]


def _order_is(statement: Statement, *slots: str) -> bool:
    return tuple(slot for slot in statement.slots if slot in slots) == slots


def _sign(statement: Statement, quantity: Quantity, is_goal: bool) -> int:
    """The direction of a step, or 0 where the amount is no step."""
    if is_goal:
        return 0
    sign = _SIGNS.get(statement.verb or "", 0)
    if not quantity.signed:
        return sign
    if sign == -1 and quantity.value != 0 or (sign == 1 and quantity.value < 0):
        raise Unclear(statement, "gives its direction twice")
    return 1 if quantity.value >= 0 else -1


def _factor(statement: Statement, quantity: Quantity, sign: int) -> float:
    size = abs(quantity.value)
    share = size / 100 if quantity.form in ("percent", "rebate") else size
    if quantity.form == "rebate":
        factor = 1 - share
    elif quantity.form in ("percent", "fraction", "times_added") and sign:
        factor = 1 + sign * share  # 增加两倍 triples.
    elif quantity.form in ("times", "factor") and sign < 0 and size > 1:
        factor = 1 / size
    else:
        factor = share
    direction = _SIGNS.get(statement.verb or "", 0)
    if factor < 0 or (factor - 1) * direction < 0 or (quantity.value < 0 and not sign):
        raise Unclear(statement, "has more than one reading", ["a percentage up or down"])
    if quantity.form == "times_added" and sign < 0:
        raise Unclear(statement, "has more than one reading", ["减半", "降低50%"])
    return rounded(factor)


def _formula(statement: Statement, column: str, other: str, vocabulary: Vocabulary) -> str:
    if vocabulary.kind(other) != "number":
        raise Unclear(statement, f"needs a number, and {other} is none")
    name = other if other.isidentifier() and other not in ("and", "or", "not") else f"`{other}`"
    if statement.amount is None:
        is_plain = statement.verb in ("MATCH", "SET", "CHANGE", "OWN_VERB", None)
        if is_plain or statement.slots["reference"].value[0] == "TO_NAME":
            return name
        raise Unclear(statement, f"does not say how far from {other}", [f"2% below {other}"])
    quantity, lead = statement.amount.quantity, statement.slots.get("reference")
    if lead and lead.value[0] in ("SHARE_OF", "TO_NAME"):
        if statement.amount.marker == "BY" or quantity.form in ("plain", "points") and statement.verb not in DIRECTIONS:
            raise Unclear(statement, "has more than one reading", [f"98% of {other}"])
        is_after = lead.start < statement.slots["value"].start
        if lead.value[0] == "TO_NAME" and not is_after:
            raise Unclear(statement, "moves one variable into another. Give each its own change")
        is_step = is_after and statement.slots.get("verb", lead).start > lead.start
        if quantity.form in ("plain", "points") and not is_step:
            raise Unclear(statement, "has more than one reading", [f"1 above {other}"])
    else:
        is_step = True
    sign = _SIGNS.get(statement.verb or "", 0) if is_step else 0
    if quantity.form in ("plain", "points") and sign:
        step = value_of(quantity, column, vocabulary, statement)
        return f"{name} {'+' if sign > 0 else '-'} {step:.12g}"
    if quantity.form in ("plain", "points") or (is_step and not sign):
        raise Unclear(statement, "could go up or down", [f"above {other}", f"below {other}"])
    bare = Statement(statement.part, statement.clause, None, False, statement.slots)
    return f"{name} * {_factor(bare, quantity, sign):.12g}"


def filter_of(statement: Statement, vocabulary: Vocabulary) -> Any:
    """The statement as a value of `where`."""
    column = statement.target
    assert column is not None
    if statement.verb not in (None, "OWN_VERB", "SET", "STOP") or statement.reference:
        raise Unclear(statement, "cannot choose rows, which go by recorded values")
    denied = is_denied(statement)
    if statement.tests:
        opposite = {"gt": "lte", "gte": "lt", "lt": "gte", "lte": "gt"}
        if vocabulary.kind(column) != "number" or (denied and (len(statement.tests) > 1 or "ne" in statement.tests)):
            raise Unclear(statement, f"is no test that {column} allows")
        last = list(statement.tests.values())[-1]
        return {
            opposite[test] if denied else test: value_of(
                Quantity(quantity.value, last.form, quantity.unit or last.unit), column, vocabulary, statement
            )
            for test, quantity in statement.tests.items()
        }
    if vocabulary.kind(column) == "number":
        if statement.amount:
            value = value_of(statement.amount.quantity, column, vocabulary, statement)
            return {"ne": value} if denied else value
        if denied:
            return 0
        raise Unclear(statement, f"names no value of {column}", [f"{column} above 0"])
    if denied and (vocabulary.kind(column) == "binary" or not statement.has_value):
        return _state(statement, column, vocabulary)
    return among(level_of(statement, column, vocabulary), denied)


def among(levels: list[Level], excluded: bool) -> Any:
    chosen = levels[0] if len(levels) == 1 else levels
    return {"ne": chosen} if excluded else chosen
