"""Rows that sum up other rows. Words find them, and where words could be a name, sums decide."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from cfaas.tables.cells import Cells
from cfaas.tables.numbers import looks_numeric, rough_numbers

PLAINLY_TOTAL = (
    r"(?i)^(?:(?:grand |sub-? ?|overall )totals?\b.*|totals?\s*[:：].*|totals|total g[ée]n[ée]ral"
    r"|(?:gesamt|zwischen)(?:summe|ergebnis))$|[合总總小共]\s*[计計]\s*(?:[:：(（].*)?$|汇总$"
)
_BARE = r"(?i)^(?:total|sum|average|mean|summe|gesamt|insgesamt|平均值?)\s*[:：]?$"
# Total is also an oil company, and Colgate Total a toothpaste.
_PERHAPS_TOTAL = rf"{_BARE}|^(?:totals?|all|overall|sum of)\b|\btotal$|^(?:全部|所有)"
_ROUNDING = 0.001
_FEWEST_UNNAMED = 5  # Among fewer rows, one may be the sum of the rest by chance.


def find_totals(
    columns: list[Cells], time: Cells | None, filled: pl.Series
) -> tuple[pl.Series, pl.Series]:
    """The totals among the `filled` rows, and the rows that are only named like one."""
    totals, doubtful = (pl.zeros(filled.len(), pl.Boolean, eager=True) for _ in range(2))
    if not filled.all():
        columns, time = [cells.filter(filled) for cells in columns], time and time.filter(filled)
    if filled.any():
        found, bare = _Rows(columns, time).totals()
        totals.scatter(filled.arg_true().filter(found), True)
        doubtful.scatter(filled.arg_true().filter(bare & ~found), True)
    return totals, doubtful


@dataclass(frozen=True)
class _Rows:
    columns: list[Cells]
    time: Cells | None

    def totals(self) -> tuple[pl.Series, pl.Series]:
        found = bare = pl.zeros(self.columns[0].values.len(), pl.Boolean, eager=True)
        suspects = []
        for text in (cells.values for cells in self.columns if cells.is_text):
            said = _says(text, f"{PLAINLY_TOTAL}|{_PERHAPS_TOTAL}")
            # A word on every row describes the table, as 'Total' does in a column of sexes.
            if said.any() and not (said.all() and text.n_unique() == 1):
                found |= _says(text, PLAINLY_TOTAL) | (said & self._timeless)
                bare |= _says(text, _BARE)
                suspects.append((text, said))
        for text, said in suspects:
            found |= self._adding_up(text, said & ~found, found)
        if self.time is None:
            for text, _ in suspects:
                is_last = _says(text, _BARE) & text.is_unique()
                found |= (is_last | found).cast(pl.Int8).cum_min(reverse=True) == 1
        return found | self._unnamed(found), bare

    @cached_property
    def _timeless(self) -> pl.Series:
        if (time := self.time) is None:
            return pl.zeros(self.columns[0].values.len(), pl.Boolean, eager=True)
        return ~_says(time.values, r"\d") if time.is_text else time.values.is_null()

    @cached_property
    def _numbers(self) -> list[pl.Series]:
        measures = (cells for cells in self.columns if looks_numeric(cells))
        time = self.time.name if self.time else None
        return [rough_numbers(cells) for cells in measures if cells.name != time]

    def _adding_up(self, text: pl.Series, said: pl.Series, found: pl.Series) -> pl.Series:
        """The rows of each label whose numbers are mostly the sums of the rows that it heads."""
        marks = (said | found).cast(pl.Int64)
        blocks = [marks.cum_sum(), marks.cum_sum(reverse=True), marks * 0]
        if self.time is not None:
            blocks = [self.time.values]
        sums = pl.zeros(said.len(), pl.Boolean, eager=True)
        for block in blocks if said.any() else []:
            for numbers in self._numbers:
                frame = pl.DataFrame({"n": numbers, "block": block, "said": said, "mark": marks})
                parts, whole = pl.col("n").filter(pl.col("mark") == 0), pl.col("n").filter("said")
                is_sum = _is_close(pl.col("n"), parts.sum()) | _is_close(whole.sum(), parts.sum())
                test = (is_sum & ((parts != 0).sum() > 1)).over("block")
                sums |= frame.select(test).to_series().fill_null(False)
        share = pl.DataFrame({"text": text, "sums": sums}).select(pl.mean("sums").over("text"))
        return said & (share.to_series() > 0.5)

    def _unnamed(self, found: pl.Series) -> pl.Series:
        """A first or last row with an empty cell where its name should be, that sums the rest."""
        unnamed, kept = pl.zeros(found.len(), pl.Boolean, eager=True), (~found).arg_true()
        names = (self.time or self.columns[0]).values
        for row in (kept[0], kept[-1]) if kept.len() > _FEWEST_UNNAMED else ():
            if names[row] is None:
                rests = ((one[row], one.gather(kept.filter(kept != row))) for one in self._numbers)
                unnamed[row] = any(
                    own
                    and (rest > 0).sum() >= _FEWEST_UNNAMED
                    and abs(own - rest.sum()) <= _ROUNDING * own
                    for own, rest in rests
                )
        return unnamed


def _says(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.contains(pattern).fill_null(False)


def _is_close(total: pl.Expr, parts: pl.Expr) -> pl.Expr:
    return (total - parts).abs() < _ROUNDING * total.abs()
