"""What a draft proposes about money: which levers are amounts, and revenue and profit."""

from dataclasses import dataclass, field
from typing import Any

from cfaas.messages import say
from cfaas.tables import words
from cfaas.tables.drafting.column import Column
from cfaas.tables.drafting.roles import CHANNEL_SPEND, Guess

_LONGEST_FORMULA = 1000


@dataclass(frozen=True)
class Money:
    amounts: list[str]
    formulas: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def added_to(self, variables: dict[str, Any]) -> dict[str, Any]:
        amounts = {name: variables[name] | {"aggregate": "sum"} for name in self.amounts}
        proposed = {"role": "outcome", "aggregate": "sum", "guessed": True}
        formulas = {name: proposed | {"formula": text} for name, text in self.formulas.items()}
        return variables | amounts | formulas


def propose_money(columns: list[Column], guesses: dict[str, Guess], taken: list[Column]) -> Money:
    """`taken` are all the table's columns, whose names a formula must not repeat."""
    numbers = [c for c in columns if c.kind == "number" and "`" not in c.name]

    def find(role: str, pattern: str) -> list[Column]:
        return [c for c in numbers if guesses[c.name].role == role and c.says(pattern)]

    amounts = [c for c in numbers if _is_amount(c, guesses[c.name])]
    names = [column.name for column in amounts]
    less_spend = "".join(f" - {_term(c)}" for c in amounts if not c.says(*words.FUNNEL))
    match find("lever", words.PRICE), find("outcome", words.UNITS), find("outcome", words.TAKINGS):
        case [price], [units], _:
            formulas = {"revenue": f"{_term(price)} * {_term(units)}"}
            costs = [c for c in find("condition", words.COST) if _is_unit_cost(c, price)]
            if len(costs) == 1:
                margin = f"({_term(price)} - {_term(costs[0])})"
                formulas["profit"] = f"{margin} * {_term(units)}{less_spend}"
            kept = {
                name: text
                for name, text in formulas.items()
                if len(text) <= _LONGEST_FORMULA and not any(c.says(name) for c in taken)
            }
            return Money(names, kept)
        case _, _, [takings] if less_spend:
            formula = f"0.4 * {_term(takings)}{less_spend}"
            note = say(
                "For returns on margin, add an outcome with the formula '{formula}', and put your"
                " own margin in place of 0.4.",
                formula=formula,
            )
            return Money(names, notes=[note])
    return Money(names)


def _is_amount(column: Column, guess: Guess) -> bool:
    is_spend = guess is CHANNEL_SPEND or (
        column.says(words.SPEND, words.COST) and not column.says(words.SETTING, words.SHARE)
    )
    return guess.role == "lever" and is_spend and bool((column.numbers >= 0).all())


def _is_unit_cost(cost: Column, price: Column) -> bool:
    """A row's whole cost is mostly above the price of one unit."""
    return bool((cost.numbers < price.numbers).median())


def _term(column: Column) -> str:
    is_plain = column.name.isidentifier() and column.name not in ("and", "or", "not")
    return column.name if is_plain else f"`{column.name}`"
