"""What a draft proposes about caps, lifetimes, weights and rivals."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from cfaas.messages import say
from cfaas.schemas.knowledge import MOST_RIVALS, names_products
from cfaas.schemas.spec import Spec
from cfaas.tables import words
from cfaas.tables.drafting.column import Column
from cfaas_compute.diagnostics.caps import is_capped

_FEWEST_ENDS = 20
"""By chance, so many would not all be on last rows."""


@dataclass
class Risks:
    """Fields to add to the spec and to its variables, each with a note."""

    fields: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def added_to(self, stated: dict[str, Any]) -> dict[str, Any]:
        found = {n: its | self.variables.get(n, {}) for n, its in stated["variables"].items()}
        for its in (its for its in found.values() if its.get("parents")):
            unless = [its.get("capped_by"), *(n for n in found if found[n]["role"] == "label")]
            its["parents"] = [name for name in its["parents"] if name not in unless]
        return stated | self.fields | {"variables": found}


def find_duration(columns: list[Column]) -> tuple[Column, Column] | None:
    """An outcome that is named like an end, and a column that is named like the time until it.

    A table in which entities repeat has a row for each period instead.
    """
    ends = [c for c in columns if c.levels == 2 and c.says(words.ENDING)]
    lengths = [c for c in columns if c.kind == "number" and c.says(words.TENURE)]
    lengths = [c for c in lengths if not c.values.has_nulls() and (c.numbers >= 0).all()]
    if not (ends and lengths) or any(c.repeats and c.says(words.PERSON) for c in columns):
        return None
    return ends[0], lengths[0]


def propose_risks(spec: Spec, table: pl.DataFrame) -> Risks:
    risks = Risks()
    numbers = [
        name
        for name, its in spec.variables.items()
        if not its.formula and its.kind != "binary" and table[name].dtype.is_numeric()
    ]
    for name in spec.learned_outcomes():
        if name in numbers:
            _cap(risks, spec, table, name, numbers)
        elif spec.time_column and spec.entities and not risks.variables:
            _end(risks, spec, table, name)
    _weight(risks, spec, table, numbers)
    _rivals(risks, spec, table, numbers)
    return risks


def _cap(risks: Risks, spec: Spec, table: pl.DataFrame, name: str, numbers: list[str]) -> None:
    for cap in (one for one in numbers if spec.variables[one].role in ("lever", "condition")):
        both = pl.DataFrame({"value": table[name], "cap": table[cap]}).drop_nulls().to_numpy()
        if is_capped(*both.T.astype(float)):
            risks.variables |= {name: {"capped_by": cap}, cap: {"role": "lever"}}
            note = say("'{name}' often reaches '{cap}', and never passes it.", name=name, cap=cap)
            return risks.notes.append(note)
    return None


def _end(risks: Risks, spec: Spec, table: pl.DataFrame, name: str) -> None:
    keys = {str(at): table[one] for at, one in enumerate(spec.entities)}
    rows = pl.DataFrame(keys | {"time": table[str(spec.time_column)], "value": table[name]})
    rows = rows.with_columns(last=pl.col("time") == pl.col("time").max().over([*keys]))
    earlier = rows.filter(~pl.col("last"))["value"].drop_nulls().unique()
    if len(earlier) == 1 and (rows["value"] != earlier[0]).sum() >= _FEWEST_ENDS:
        risks.variables[name] = {"ends": "entity"}
        risks.notes.append(say("No entity has a row after '{name}' happens.", name=name))


def _weight(risks: Risks, spec: Spec, table: pl.DataFrame, numbers: list[str]) -> None:
    """A survey's weights, or the counts that a rate was worked out from."""
    rates = [n for n in spec.learned_outcomes() if n in numbers and table[n].is_between(0, 1).all()]
    for name in (n for n in numbers if n not in rates and (table[n] >= 0).all()):
        is_survey = words.says(name, words.WEIGHT)
        if is_survey or any(_divides(table[rate], table[name]) for rate in rates):
            risks.fields["weight"] = name
            risks.variables[name] = {"role": "label", "kind": "number"} if is_survey else {}
            return risks.notes.append(say("Rows count by '{name}', as their weight.", name=name))
    return None


def _rivals(risks: Risks, spec: Spec, table: pl.DataFrame, numbers: list[str]) -> None:
    """Products that are sold side by side, at prices that change."""
    across = next(filter(names_products, spec.entities), None)
    prices = [n for n in spec.named("lever") if n in numbers and words.says(n, words.PRICE)]
    if not (across and prices and spec.time_column) or spec.transactions:
        return
    places = [spec.time_column, *(name for name in spec.entities if name != across)]
    cells = pl.DataFrame({str(at): table[name] for at, name in enumerate(places)}).n_unique()
    count = table[across].n_unique()
    if count <= MOST_RIVALS and table.height >= max(cells * count / 2, 1.5 * cells):
        for name in (one for one in spec.learned_outcomes() if one in numbers):
            rivals = {"spillover": {"across": across, "levers": prices[:1]}}
            risks.variables[name] = risks.variables.get(name, {}) | rivals
        risks.notes.append(
            say("One {name}'s price may move another's sales, so 'spillover' is on.", name=across)
        )


def _divides(rates: pl.Series, counts: pl.Series) -> bool:
    """Whether rate · count is whole, as far as the rate's rounding allows one to tell."""
    if not (counts == counts.round()).all() or counts.n_unique() < 3 or rates.n_unique() < 10:
        return False
    products = (rates * counts).drop_nulls()
    return bool(((products - products.round()).abs() < 0.06).all())
