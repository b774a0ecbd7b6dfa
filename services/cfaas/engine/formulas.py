"""Formulas in the user's terms, rewritten for arrays that hold the places of levels."""

from functools import reduce

from cfaas.engine.frame import Frame
from cfaas.engine.hidden import hidden
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say, worded
from cfaas_compute.scm.formula import Expression, FormulaError, parse

MOST_NUMERIC_LEVELS = 100
TESTS = ("<", "<=", ">", ">=", "==", "!=", "and", "or", "not")


def read_formula(
    frame: Frame,
    text: str,
    pointer: str | None = None,
    *,
    gives: str | None = None,
    totals: bool = False,
) -> Expression:
    """`gives` names the variable that takes the result, whose levels the formula may name."""
    try:
        expression = parse(text, totals=totals)
    except FormulaError as error:
        raise InvalidInput(worded(error), code="invalid_formula", pointer=pointer) from None
    known = [*frame.columns, *frame.spec.named("outcome")]
    for name in sorted(expression.names.difference(known)):
        detail = say(
            "The formula names '{name}', which is no variable. {hint}",
            name=name,
            hint=suggest(name, known),
        )
        raise InvalidInput(detail, code="unknown_variable", pointer=pointer)
    binder = _Binder(frame, pointer)
    return (
        binder.level(expression, gives)
        if gives and binder.levels(gives)
        else binder.number(expression)
    )


def _constant(value: float) -> Expression:
    return Expression("number", value=float(value))


class _Binder:
    def __init__(self, frame: Frame, pointer: str | None) -> None:
        self.frame, self.pointer = frame, pointer

    def levels(self, name: object) -> list[int | float | str]:
        column = self.frame.columns.get(str(name))
        return column.levels if column else []

    def number(self, node: Expression) -> Expression:
        if node.op == "text":
            raise self._refusal(
                say("'{value}' can only be compared with a category", value=node.value)
            )
        if node.op == "name":
            return self._value_of(node)
        if node.op in ("==", "!="):
            for name, other in (node.args, node.args[::-1]):
                if name.op == "name" and self.levels(name.value) and other.op == "text":
                    return Expression(node.op, (name, self.level(other, str(name.value))))
        return Expression(node.op, tuple(map(self.number, node.args)), node.value)

    def level(self, node: Expression, name: str) -> Expression:
        """The place of the level of `name` that the formula gives."""
        if node.op in ("text", "number"):
            return _constant(self.frame.code(name, node.value, self.pointer))
        if node.op == "if":
            test, *sides = node.args
            return Expression(
                "if", (self.number(test), *(self.level(side, name) for side in sides))
            )
        if node.op == "name" and self.levels(node.value) == self.levels(name):
            return node
        if self.frame.columns[name].kind == "binary" and node.op in TESTS:
            return self.number(node)
        if self.levels(name) == [0, 1]:
            return self.number(node)
        raise self._refusal(
            say("'{name}' takes a level, so write if(test, one level, another)", name=name)
        )

    def _value_of(self, node: Expression) -> Expression:
        name, levels = str(node.value), self.levels(node.value)
        is_text = any(isinstance(level, str) for level in levels)
        if levels == list(range(len(levels))) or (
            is_text and self.frame.columns[name].kind == "binary"
        ):
            return node
        if is_text or len(levels) > MOST_NUMERIC_LEVELS:
            example = say("a level") if self.frame.spec.privacy else levels[0]
            raise self._refusal(
                say(
                    "'{name}' is a category. Compare it: {name} == '{example}'",
                    name=name,
                    example=example,
                )
            )
        if len(levels) == 2:
            rise = Expression("*", (node, _constant(float(levels[1]) - float(levels[0]))))
            return Expression("+", (rise, _constant(float(levels[0]))))
        terms = (
            Expression("*", (Expression("==", (node, _constant(code))), _constant(float(level))))
            for code, level in enumerate(levels)
        )
        return reduce(lambda total, term: Expression("+", (total, term)), terms)

    def _refusal(self, cause: str) -> InvalidInput:
        return InvalidInput(
            say("In a formula, {cause}.", cause=cause), code="invalid_formula", pointer=self.pointer
        )


def split_ratio(name: str, formula: Expression) -> tuple[Expression, dict[str, Expression]] | None:
    """A formula such as 100 * (a - b) / c, in terms of names for its two sides, and those sides.

    None unless it is one ratio, which constants alone may scale or shift.
    """
    varying = [at for at, part in enumerate(formula.args) if part.names]
    if formula.op == "/" and len(varying) == 2:
        sides = {
            str(side.value) if side.op == "name" else hidden(name, str(at)): side
            for at, side in enumerate(formula.args)
        }
        names = tuple(Expression("name", value=side) for side in sides)
        return (Expression("/", names), sides) if len(names) == 2 else None
    is_linear = formula.op in ("+", "-", "*", "negate") or (formula.op == "/" and varying == [0])
    if not is_linear or len(varying) != 1:
        return None
    if (found := split_ratio(name, formula.args[varying[0]])) is None:
        return None
    parts = tuple(found[0] if part.names else part for part in formula.args)
    return Expression(formula.op, parts), found[1]
