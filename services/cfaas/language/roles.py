"""Sorts statements into the outcome asked for, anchors left out, changes and filters."""

from dataclasses import dataclass, field

from cfaas.language.changes import implied_target
from cfaas.language.choices import choose
from cfaas.language.phrases import Amount
from cfaas.language.statements import DIRECTIONS, WEAK_VERBS, Part, Statement
from cfaas.language.tokens import Token, Unclear
from cfaas.language.vocabulary import Vocabulary
from cfaas.messages import say
from cfaas.schemas.question import Question


@dataclass
class Roles:
    outcomes: list[Statement] = field(default_factory=list)
    moving: list[Statement] = field(default_factory=list)
    """Those that ask how the outcome moves, which takes a change."""
    without: list[str] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)
    changes: list[Statement] = field(default_factory=list)
    filters: list[Statement] = field(default_factory=list)
    kept: list[Statement] = field(default_factory=list)
    """Said to stay as they are, or spelt out by the question's own `intervention`."""


def assign(parts: list[Part], vocabulary: Vocabulary, asked: Question) -> Roles:
    statements = [statement for part in parts for statement in part.statements]
    roles, rest = Roles(), []
    for statement in statements:
        if statement.anchors:
            left_out = roles.ignore if statement.denial == "IGNORE" else roles.without
            left_out += _anchors(statement, statements, parts)
        elif _is_asking(statement):
            roles.outcomes += [statement] if statement.target else []
            roles.moving += [statement] if statement.verb in (*DIRECTIONS, "CHANGE") else []
        elif _is_kept(statement, vocabulary, asked):
            roles.kept.append(statement)
        else:
            statement.target = statement.target or implied_target(statement, vocabulary)
            rest.append(statement)
    acting = [_acts(statement, rest, parts, vocabulary) for statement in rest]
    is_supposed = bool(asked.intervention or asked.without or roles.without) or any(acting)
    for statement, acts in zip(rest, acting, strict=True):
        is_change = not is_supposed if acts is None else acts
        (roles.changes if is_change else roles.filters).append(statement)
    return roles


def _anchors(statement: Statement, statements: list[Statement], parts: list[Part]) -> list[str]:
    is_removed = bool(statement.denial in ("NOT", "IGNORE")) != (statement.verb == "STOP")
    # "The storm's effect" can only be measured by leaving it out.
    is_weighed = (
        all(other is statement or _is_asking(other) for other in statements)
        and any(part.says("EFFECT") for part in parts)
        and not (statement.denial or statement.is_placed)
    )
    is_plain = statement.verb in (None, "STOP", "OWN_VERB", "SET") and not statement.amount
    if not (is_plain and (is_removed or is_weighed)) or statement.is_versus:
        readings = [f"{word} {statement.anchors[0]}" for word in ("without", "ignoring")]
        raise Unclear(statement, say("does not say that the event is left out"), readings)
    return statement.anchors


def _is_asking(statement: Statement) -> bool:
    """Whether it is like "would profit rise?" or "how much more?", which change nothing."""
    if statement.has_value or statement.reference or statement.denial:
        return False
    if statement.is_versus and statement.clause.phrases[0] in statement.slots.values():
        return False  # "Instead of raising it."
    if statement.target and "OUTCOME" not in statement.slots:
        return False
    if statement.verb in DIRECTIONS:
        is_about_outcome = statement.target and statement.mood is None
        return bool(statement.mood == "ASK" or is_about_outcome)
    is_of_it = (
        not statement.target
        and statement.slots.get("verb", statement.clause.phrases[0]).value == "it"
    )
    is_test = statement.link == "WHERE" and statement.slots.get("OUTCOME") in [
        None,
        *statement.clause.phrases[:1],
    ]
    is_order = statement.verb == "SET" and not (
        statement.target or statement.part.asks or statement.mood == "ASK"
    )
    return statement.verb in WEAK_VERBS and not (is_test or is_of_it or is_order)


def _is_kept(statement: Statement, vocabulary: Vocabulary, asked: Question) -> bool:
    target = statement.target
    if not target or statement.has_value or vocabulary.role(target) == "outcome":
        return False
    if statement.denial:
        return statement.verb == "CHANGE" and statement.is_versus
    is_spelt_out = target in (asked.intervention or ()) and not statement.is_placed
    return statement.verb == "UNCHANGED" or (is_spelt_out and not statement.describes_rows)


def _acts(
    statement: Statement, others: list[Statement], parts: list[Part], vocabulary: Vocabulary
) -> bool | None:
    """Whether it changes rows, or chooses them. None: it chooses them if something else acts."""
    role, mood = vocabulary.role(statement.target), statement.mood
    is_number = vocabulary.kind(statement.target) == "number"
    if statement.tests and mood == "IF" and role == "lever" and not statement.describes_rows:
        return _limits(statement)
    if (
        role == "outcome"
        and statement.denial
        and mood not in ("WHERE", "WHEN", "IF")
        and not statement.describes_rows
    ):
        raise Unclear(statement, say("is not understood where it stands"))
    if statement.tests or role == "label" or statement.denial == "EXCEPT":
        return False
    neighbours = [other for other in others if other.clause is statement.clause]
    if statement.link == "WHERE" and neighbours[0] is not statement:
        # "In stores where it is hot set the price to 5" has left its relative clause.
        return (_is_active(statement) or None) if role == "lever" else _is_active(statement)
    if statement.clause.link and statement.link == "WHERE":
        # "All stores with the price at 5" may suppose it; "stores where it is 5" cannot.
        is_open = statement.clause.link.text in ("with", "w/") and role == "lever" and is_number
        return (_is_active(statement) or None) if is_open else False
    is_rival = statement.is_versus and neighbours[0] is statement and not statement.describes_rows
    if _is_active(statement) or is_rival:
        return True
    if statement.describes_rows or mood == "WHERE":
        return False
    if mood == "WHEN":
        is_supposed = any(p.says("WOULD", "EFFECT", "FUTURE", "FORECAST") for p in parts)
        return None if role == "lever" and is_supposed else False
    if is_number or (statement.levels and statement.levels.is_goal):
        return True
    is_crowded = len(neighbours) > 1
    is_supposed = mood in ("IF", "ASSUME") or any(p.says("WOULD", "EFFECT") for p in parts)
    if role == "lever" and statement.is_placed and not is_supposed:  # "Sales on promotion."
        return False
    is_measured = any(part.says("MEAN", "SUM") for part in parts) and statement.verb is None
    is_open = statement.link != "IF" and not any(
        p.says("WOULD", "EFFECT", "FORECAST", "FUTURE") for p in parts
    )
    if role == "lever" and is_measured and is_open and not any(s.is_versus for s in others):
        reason = say("could choose the rows that had it, or give it to all rows")
        return choose(Unclear(statement, reason), [False, True])
    if role == "lever":
        return None if statement.is_placed and (is_crowded or mood != "IF") else True
    return mood in ("IF", "ASSUME") and not (statement.is_placed or is_crowded)


def _limits(statement: Statement) -> bool:
    """Makes a floor of "if it never went below 4". "If it were above 4" may not mean one."""
    doubt = Unclear(statement, say("is a range, and a change needs one value"))
    (how, bound), *others = statement.tests.items()
    if others or how == "ne":
        raise doubt
    if not statement.denial and how in ("gt", "lt"):
        choose(doubt, [None])
    is_floor = how.startswith("g") != bool(statement.denial)
    statement.slots["verb"] = Token(
        "LIMIT", "max" if is_floor else "min", statement.start, statement.end
    )
    statement.verb, statement.amount, statement.tests, statement.denial = (
        "LIMIT",
        Amount(bound, None),
        {},
        None,
    )
    return True


def _is_active(statement: Statement) -> bool:
    """Whether it says that something moves, and not only what value it has."""
    if statement.verb not in (None, "OWN_VERB"):
        return True
    if (amount := statement.amount) is None:
        return False
    is_step = amount.quantity.signed and amount.marker != "TO_VALUE"
    return is_step or amount.quantity.form in ("factor", "rebate", "times", "times_added")
