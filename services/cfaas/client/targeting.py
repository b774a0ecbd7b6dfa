"""Effects by row, and a policy's rules, as frames and plots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from cfaas.client import plots
from cfaas.client.results import Record, Summarised, cell_text
from cfaas.schemas.targeting import EffectsReply, PolicyReply

if TYPE_CHECKING:
    import polars as pl

PLOTTED = 2000
_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "ne": "is not"}


class Effects(Summarised, EffectsReply):
    """Its frame has all the items. `items` has only the first page of them."""

    _table: "pl.DataFrame" = PrivateAttr()

    def to_polars(self) -> "pl.DataFrame":
        return self._table

    def to_pandas(self) -> Any:
        return import_module("pandas").DataFrame(self._table.to_dict(as_series=False))

    def records(self) -> list[Record]:
        return self._table.to_dicts()

    def plot(self) -> Any:
        """The effects from the largest to the smallest, with their intervals."""
        table = (
            self._table.drop_nulls("delta").sort("delta", descending=True).with_row_index(" " * 201)
        )
        table = table.gather_every(max(table.height // PLOTTED, 1))
        figure, (axes,) = plots._figure(1)
        places, ends = (
            table.to_series(0),
            (table[end].to_numpy() for end in ("delta_low", "delta_high")),
        )
        axes.fill_between(places, *ends, alpha=0.2)
        axes.plot(places, table["delta"])
        axes.axhline(0, color="grey", linewidth=0.8)
        axes.set_xlabel("Items, the largest effect first")
        axes.set_ylabel(f"Change in {self.outcome}", parse_math=False)
        return figure


class Policy(Summarised, PolicyReply):
    """Its frame has a row for each rule, and its plot is the gain curve."""

    def records(self) -> list[Record]:
        return [
            {"where": " and ".join(_in_words(*test) for test in rule.where.items()) or "all rows"}
            | {"set": rule.set, "rows": rule.rows, "delta": rule.delta}
            | {"delta_low": rule.interval[0], "delta_high": rule.interval[1]}
            for rule in self.rules
        ]

    def plot(self) -> Any:
        figure, (axes,) = plots._figure(1)
        rows = [0, *(point.capacity for point in self.curve)]
        ends = zip((0, 0), *(point.interval for point in self.curve), strict=True)
        axes.fill_between(rows, *ends, alpha=0.2)
        axes.plot(rows, [0, *(point.delta for point in self.curve)], "o-", label="By the rules")
        axes.plot(rows, [0, *(point.untargeted for point in self.curve)], "--", label="At random")
        axes.set_xlabel("Capacity, in rows")
        axes.set_ylabel(f"Change in {self.outcome}", parse_math=False)
        axes.legend()
        return figure


def _in_words(name: str, test: Any) -> str:
    if isinstance(test, dict):
        return " and ".join(
            f"{name} {_SIGNS[kind]} {its:.12g}"
            if isinstance(its, float)
            else f"{name} {_SIGNS[kind]} {its}"
            for kind, its in test.items()
        )
    return f"{name} is {' or '.join(map(cell_text, test if isinstance(test, list) else [test]))}"
