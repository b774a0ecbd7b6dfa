"""Formulas as small trees. Text is parsed and never executed."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from threading import Lock
from typing import Any

MAX_LENGTH = 1000
MAX_DEPTH = 32
_PARSING = Lock()
"""In Python 3.11, two threads inside `ast.parse` corrupt its count of depth."""


class FormulaError(ValueError):
    """The text is no formula of the supported language. It takes a template and its values."""

    def __str__(self) -> str:
        template, *values = self.args
        return str(template).format(**values[0] if values else {})


@dataclass(frozen=True)
class Expression:
    """`op` applied to `args`. The leaves are `number`, `name` and `text`, and hold a `value`."""

    op: str
    args: tuple["Expression", ...] = ()
    value: float | str | None = None

    @property
    def names(self) -> frozenset[str]:
        if self.op == "name":
            return frozenset([str(self.value)])
        return frozenset().union(*(arg.names for arg in self.args))

    def substituted(self, formulas: Mapping[str, "Expression"]) -> "Expression":
        """With a formula in the place of each name."""
        if self.op == "name":
            return formulas[str(self.value)]
        return Expression(
            self.op, tuple(arg.substituted(formulas) for arg in self.args), self.value
        )

    def uses(self, *ops: str) -> bool:
        return self.op in ops or any(arg.uses(*ops) for arg in self.args)


def _divide(xp: Any, top: Any, bottom: Any) -> Any:
    # The inner `where` keeps gradients finite on the branch that an `if` discards.
    return xp.where(bottom == 0, xp.nan, top / xp.where(bottom == 0, 1.0, bottom))


def _log(xp: Any, x: Any) -> Any:
    return xp.where(x > 0, xp.log(xp.where(x > 0, x, 1.0)), xp.nan)


def _test(name: str) -> Callable[..., Any]:
    """A comparison or connective as 1 or 0, and missing where an operand is missing."""
    return lambda xp, a, b: xp.where(xp.isnan(a + b), xp.nan, getattr(xp, name)(a, b) * 1.0)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda xp, a, b: a + b,
    "-": lambda xp, a, b: a - b,
    "*": lambda xp, a, b: a * b,
    "/": _divide,
    "**": lambda xp, a, b: xp.power(a, b),
    "%": lambda xp, a, b: xp.mod(a, b),
    "negate": lambda xp, a: -a,
    "<": _test("less"),
    "<=": _test("less_equal"),
    ">": _test("greater"),
    ">=": _test("greater_equal"),
    "==": _test("equal"),
    "!=": _test("not_equal"),
    "and": _test("logical_and"),
    "or": _test("logical_or"),
    "not": lambda xp, a: _test("equal")(xp, a, 0.0),
    "min": lambda xp, *args: reduce(xp.minimum, args),
    "max": lambda xp, *args: reduce(xp.maximum, args),
    "abs": lambda xp, a: xp.abs(a),
    "round": lambda xp, a, digits=0.0: (
        xp.sign(a) * xp.floor(xp.abs(a) * 10**digits + 0.5) / 10**digits
    ),
    "floor": lambda xp, a: xp.floor(a),
    "ceil": lambda xp, a: xp.ceil(a),
    "log": _log,
    "exp": lambda xp, a: xp.exp(a),
    "if": lambda xp, test, yes, no: xp.where(xp.isnan(test), xp.nan, xp.where(test != 0, yes, no)),
}
_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Mod: "%",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "negate",
}  # fmt: skip
_ARITIES = {
    "min": (2, 32), "max": (2, 32), "abs": (1, 1), "round": (1, 2), "floor": (1, 1),
    "ceil": (1, 1), "log": (1, 1), "exp": (1, 1), "if": (3, 3),
}  # fmt: skip
_TOTALS = {"sum": (1, 1), "mean": (1, 1)}
_WORD = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w.])([^\W\d]\w*)""")


def parse(text: str, *, totals: bool = False) -> Expression:
    """Read a formula. `totals` admits `sum()` and `mean()` over the rows."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(
            "A formula may have at most {max_length} characters.", {"max_length": MAX_LENGTH}
        )
    words: list[str] = []

    # Names stand aside while Python's grammar runs, so `yield` and `unit price` are names too.
    def set_aside(match: re.Match[str]) -> str:
        if match[2] in ("and", "or", "not") or not (match[1] or match[2]):
            return match[0]
        words.append(match[1] or match[2])
        return f"_{len(words) - 1}"

    try:
        with _PARSING:
            tree = ast.parse(_WORD.sub(set_aside, text).strip().replace("\n", " "), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise FormulaError(
            "'{text}' is not a formula. Check its brackets and operators, write a choice as"
            " if(test, yes, no), and put a name with spaces in `backticks`.",
            {"text": text},
        ) from None
    return _Reader(words, _ARITIES | _TOTALS if totals else _ARITIES).read(tree.body, 0)


@dataclass
class _Reader:
    words: list[str]
    functions: dict[str, tuple[int, int]]

    def read(self, node: ast.expr, depth: int) -> Expression:
        if depth > MAX_DEPTH:
            raise FormulaError(
                "A formula may nest at most {max_depth} levels deep.", {"max_depth": MAX_DEPTH}
            )

        def apply(op: str, *operands: ast.expr) -> Expression:
            return Expression(op, tuple(self.read(operand, depth + 1) for operand in operands))

        match node:
            case ast.Constant(value=str(text)):
                return Expression("text", value=text)
            case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e300:
                return Expression("number", value=float(number))
            case ast.Name(id=name):
                return Expression("name", value=self.word(name))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _SYMBOLS:
                return apply(_SYMBOLS[type(op)], operand)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _SYMBOLS:
                return apply(_SYMBOLS[type(op)], left, right)
            case ast.BoolOp(op=op, values=values):
                return _chain(_SYMBOLS[type(op)], [self.read(v, depth + 1) for v in values])
            case ast.Compare(left=left, ops=ops, comparators=rest) if all(
                type(op) in _SYMBOLS for op in ops
            ):
                links = zip(ops, [left, *rest], rest, strict=False)
                return _chain("and", [apply(_SYMBOLS[type(op)], a, b) for op, a, b in links])
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                return apply(self.function(self.word(name), len(args)), *args)
        raise FormulaError(
            "A formula holds only numbers, names, + - * / ** %, comparisons, and, or, not, and the"
            " functions {names}.",
            {"names": ", ".join(self.functions)},
        )

    def word(self, placeholder: str) -> str:
        if not re.fullmatch(r"_\d+", placeholder) or int(placeholder[1:]) >= len(self.words):
            raise FormulaError("Two names in the formula need an operator between them.")
        return self.words[int(placeholder[1:])]

    def function(self, name: str, count: int) -> str:
        if name not in self.functions:
            raise FormulaError(
                "'{name}' is not a function. Use {names}.",
                {"name": name, "names": ", ".join(self.functions)},
            )
        fewest, most = self.functions[name]
        if not fewest <= count <= most:
            wanted = str(fewest) if fewest == most else f"{fewest}–{most}"
            raise FormulaError(
                "{name}() takes {wanted} arguments, not {count}.",
                {"name": name, "wanted": wanted, "count": count},
            )
        return name


def _chain(op: str, parts: list[Expression]) -> Expression:
    return reduce(lambda left, right: Expression(op, (left, right)), parts)


def evaluate(expression: Expression, columns: Mapping[str, Any], xp: Any) -> Any:
    """The formula's value, with `xp` as NumPy or `jax.numpy`. Undefined results are NaN."""
    value = _evaluate(expression, columns, xp)
    return xp.where(xp.abs(value) == math.inf, xp.nan, value)


def _evaluate(expression: Expression, columns: Mapping[str, Any], xp: Any) -> Any:
    if expression.op == "number":
        return xp.asarray(expression.value)
    if expression.op == "name":
        return columns[str(expression.value)]
    operands = (_evaluate(arg, columns, xp) for arg in expression.args)
    return OPERATIONS[expression.op](xp, *operands)
