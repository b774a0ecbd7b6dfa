"""What a request for effects scores: its rows, the items that they make up, and their keys."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cfaas.engine.answer.keyed import names_each_row
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.frame import joint_codes
from cfaas.engine.targeting.expecting import check_expectable
from cfaas.engine.targeting.new_rows import NewRows, set_in_both_arms, wanted_columns
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.levels import spelling
from cfaas.schemas.question import Question
from cfaas.schemas.searches import question_of
from cfaas.schemas.targeting import Effects
from cfaas_compute.arrays import Flags, Floats, Ints

ROW = "row"
"""The key of a new row that has no other: its place, from 0."""


@dataclass(frozen=True, eq=False)
class EffectsPlan:
    plan: ResolvedQuestion
    per: list[str] | None
    new: NewRows | None

    @classmethod
    def read(
        cls,
        asked: Effects,
        resolve: Callable[[Question], ResolvedQuestion],
        table: pl.DataFrame | None = None,
    ) -> "EffectsPlan":
        """`table` holds new rows that came as a file."""
        plan = resolve(question_of(asked))
        if not plan.compared:
            raise InvalidInput(say("An effect needs an 'intervention'."), pointer="/intervention")
        check_expectable(plan)
        if asked.rows:
            table = _table_of(asked.rows)
        found = cls(plan, asked.per or None, None if table is None else NewRows(plan, table))
        if found.new:
            wanted_columns(plan)
        found._check_privacy()
        return found

    @property
    def rows(self) -> int:
        """The most that are rolled out."""
        return self.new.table.height if self.new else self.plan.rows

    @cached_property
    def columns(self) -> list[str]:
        """Those of a key. With no name for a row, the table's are known by their causes."""
        fitted, spec = self.plan.fitted, self.plan.fitted.spec
        known = (
            self.new.table.columns
            if self.new
            else [*fitted.frame.columns, *filter(None, [spec.time_column])]
        )
        for name in self.per or ():
            if name not in known:
                detail = say(
                    "'{name}' is not a column. {hint}", name=name, hint=suggest(name, known)
                )
                raise InvalidInput(detail, code="unknown_variable", pointer="/per")
            if name in spec.named("outcome"):
                detail = say(
                    "An effect comes before '{name}', so it is not one for each value of it.",
                    name=name,
                )
                raise InvalidInput(detail, pointer="/per")
        names = [name for name in known if names_each_row(fitted, name)]
        if self.per or self.new or names:
            return list(dict.fromkeys(self.per or names[:1]))
        keys = [*spec.entities, *filter(None, [spec.time_column])]
        return (
            keys
            if keys and not spec.transactions
            else [n for n in known if n not in spec.named("outcome")]
        )

    @cached_property
    def items(self) -> tuple[Ints, Ints]:
        """The rows in the order of their items, and where each item starts and the last ends."""
        rows = np.arange(self.new.table.height) if self.new else self._table_rows
        if self.per is None and (self.new or not self.columns):
            return rows, np.arange(len(rows) + 1)
        codes = joint_codes([self._sortable(name, rows) for name in self.columns], len(rows))
        if self.new:  # In the order in which they first come.
            codes = np.unique(codes, return_index=True)[1][codes]
        order = np.argsort(codes, kind="stable")
        is_first = np.r_[True, np.diff(codes[order]) != 0, True] | (self.per is None)
        return rows[order], np.flatnonzero(is_first)

    @property
    def count(self) -> int:
        return len(self.items[1]) - 1

    @property
    def item_of_each_row(self) -> Ints:
        """In the order of `items`."""
        return np.repeat(np.arange(self.count), np.diff(self.items[1]))

    @cached_property
    def unknown(self) -> dict[str, Flags]:
        """[all rows]: the empty cells of each cause that the effect reads."""
        if self.new:
            return self.new.unknown
        plan, fitted = self.plan, self.plan.fitted
        read = {cause for name in plan.aggregation.names for cause in fitted.model.lags[name]}
        read -= fitted.model.nodes.keys() | set_in_both_arms(plan)
        blanks = {name: fitted.selector.missing(name) for name in sorted(read)}
        found = {name: its.values != 0 for name, its in blanks.items() if its}
        return {name: its for name, its in found.items() if its[self._table_rows].any()}

    @cached_property
    def averaged(self) -> dict[str, Flags]:
        """Those that donors stand in for. In a group they are filled in, as for a question."""
        if self.new:
            return self.unknown
        if self.count < len(self.items[0]) or self.plan.max_lag:
            return {}
        return {name: its for name, its in self.unknown.items() if name not in self.plan.changed}

    def keys(self, rows: Ints) -> pl.DataFrame:
        if self.new:
            given = [self.new.table.get_column(name).gather(rows) for name in self.columns]
            return pl.DataFrame(given or {ROW: rows})
        return pl.DataFrame([self._shown(name, rows).alias(name) for name in self.columns])

    @cached_property
    def _table_rows(self) -> Ints:
        """An effect needs no recorded outcome, so a row without one has an effect too."""
        return self.plan.fitted.selector.defined(
            self.plan.chosen, self.plan.aggregation.names
        ).indices

    def _sortable(self, name: str, rows: Ints) -> Floats | Ints:
        if self.new:
            return self.new.table.get_column(name).alias("").rank("dense").fill_null(0).to_numpy()
        fitted = self.plan.fitted
        if name == fitted.spec.time_column:
            return fitted.factual.panel.step[rows]
        blank = fitted.selector.missing(name)
        return np.where(
            blank.values[rows] if blank else False, np.inf, fitted.factual.values[name][rows]
        )

    def _shown(self, name: str, rows: Ints) -> pl.Series:
        frame = self.plan.fitted.frame
        distinct, place = np.unique(self._sortable(name, rows), return_inverse=True)
        shown: list[Any]
        if frame.calendar and name == frame.spec.time_column:
            shown = [frame.calendar.label(frame.calendar.times[step]) for step in distinct]
        else:
            shown = [None if its == np.inf else frame.level(name, its) for its in distinct.tolist()]
            if not frame.columns[name].levels and not (distinct[distinct < np.inf] % 1).any():
                shown = [its if its is None or abs(its) > 2**53 else int(its) for its in shown]
        return pl.Series(shown, strict=False).gather(place)

    def _check_privacy(self) -> None:
        if (privacy := self.plan.fitted.spec.privacy) is None:
            return
        subjects = np.zeros(1, int)
        if self.per and not (self.new and privacy.subject not in self.new.table.columns):
            rows, item = self.items[0], self.item_of_each_row
            who = self._sortable(privacy.subject, rows)
            pairs = joint_codes([item, who[rows] if self.new else who], len(rows))
            subjects = np.bincount(item[np.unique(pairs, return_index=True)[1]])
        if subjects.min() < privacy.min_group:
            detail = say(
                "An item would cover fewer than {min_group} values of '{subject}', and so cannot be"
                " shown. Give 'per' columns that make larger groups.",
                min_group=privacy.min_group,
                subject=privacy.subject,
            )
            raise InvalidInput(detail, code="group_too_small", pointer="/per")


def _table_of(records: list[dict[str, Any]]) -> pl.DataFrame:
    names = dict.fromkeys(name for record in records for name in record)
    if not names:
        raise InvalidInput(say("The rows have no columns."), code="missing_column", pointer="/rows")
    return pl.DataFrame([_column_of(name, [one.get(name) for one in records]) for name in names])


def _column_of(name: str, cells: list[Any]) -> pl.Series:
    """Numbers beside text or truth values make a column of text, as each was written."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) > 1 and kinds != {int, float}:
        cells = [None if cell is None else spelling(cell) for cell in cells]
    return pl.Series(name, cells, strict=False)
