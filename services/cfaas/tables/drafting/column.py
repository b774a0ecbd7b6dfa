"""A column as a draft sees it: its name, its kind and how many values it has."""

from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from cfaas.schemas.spec import Kind
from cfaas.tables import words
from cfaas.tables.cells import Cells
from cfaas.tables.levels import read_levels, without_no_value, yes_or_no
from cfaas.tables.numbers import looks_numeric, rough_numbers


@dataclass(frozen=True, eq=False)
class Column:
    cells: Cells

    @property
    def name(self) -> str:
        return self.cells.name

    @property
    def values(self) -> pl.Series:
        return self.cells.values

    def says(self, *patterns: str) -> bool:
        return words.says(self.name, "|".join(patterns))

    @cached_property
    def kind(self) -> Kind:
        if yes_or_no(self.cells) is not None:
            return "binary"
        if not looks_numeric(self.cells):
            return "category"
        flags = self.levels == 2 and set(self.numbers.drop_nulls().unique()) == {0, 1}
        return "binary" if flags else "number"

    @cached_property
    def merged(self) -> pl.Series:
        """Its values, with each word spelled one way."""
        if not self.cells.is_text or looks_numeric(self.cells):
            return self.values
        return read_levels(replace(self.cells, notes=[]), {}, merge=True)

    @cached_property
    def levels(self) -> int:
        return without_no_value(self.merged.unique()).count()

    @cached_property
    def numbers(self) -> pl.Series:
        return rough_numbers(self.cells)

    @cached_property
    def is_whole(self) -> bool:
        return self.kind == "number" and bool((self.numbers == self.numbers.round()).all())

    @cached_property
    def is_id(self) -> bool:
        """Whether it names things, such as stores, in words or in codes."""
        is_coded = self.kind == "category" or self.is_whole
        return is_coded and self.says(words.IDENTIFIER, words.ENTITY, words.PERSON)

    @property
    def repeats(self) -> bool:
        return 2 * self.levels <= self.values.len()


def side_by_side(columns: list[Column]) -> pl.DataFrame:
    return pl.DataFrame({str(place): column.values for place, column in enumerate(columns)})


def is_fixed_within(column: Column, groups: list[Column]) -> bool:
    frame = pl.DataFrame({str(at): one.merged for at, one in enumerate([column, *groups])})
    return bool(groups) and frame.n_unique() == frame.drop("0").n_unique()
