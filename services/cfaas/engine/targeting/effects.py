"""The expected effect for each row or group: of the table's rows, or of new ones."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cfaas.engine.answer import sentences
from cfaas.engine.answer.ahead import ForecastEstimator
from cfaas.engine.answer.intervals import margins
from cfaas.engine.answer.keyed import names_each_row
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import estimator_for
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.frame import joint_codes
from cfaas.engine.targeting.expecting import check_expectable, expectation_of, expected_on
from cfaas.engine.targeting.new_rows import NewRows, set_in_both_arms, wanted_columns
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say, template
from cfaas.schemas.answer import Caution
from cfaas.schemas.levels import spelling
from cfaas.schemas.question import Question
from cfaas.schemas.searches import question_of
from cfaas.schemas.targeting import Effects
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.estimate import EffectEstimator, Totals
from cfaas_compute.effects.levels import LevelErrors
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.targeting.expectation import Values

ROW = "row"
"""The key of a new row that has no other: its place, from 0."""
AVERAGED = template(
    "On {count:,} rows, '{name}' is empty or has a level that the table lacks. Their effects are"
    " averaged over the table's values of it, and their intervals allow for that."
)
FILLED = template(
    "On {count:,} rows, '{name}' is empty, and is taken at its usual value. An item that has only"
    " such rows has no interval."
)


class Scores(NamedTuple):
    keys: pl.DataFrame
    figures: pl.DataFrame
    """`delta`, `delta_low`, `delta_high`, and `guessed` if any cell was unknown."""
    warnings: list[Caution]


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
            rows, starts = self.items
            item = np.repeat(np.arange(self.count), np.diff(starts))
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


def score(
    asked: EffectsPlan, should_stop: Stop, first: int = 0, limit: int | None = None
) -> Scores:
    """Of `limit` items from the `first`, or of all the rest."""
    plan, (rows, starts) = asked.plan, asked.items
    starts = starts[first : None if limit is None else first + limit + 1]
    rows, starts = rows[starts[0] : starts[-1]], starts - starts[0]
    expectation = expectation_of(plan.fitted, plan.aggregation.names)
    if asked.new:
        chunks = asked.new.expected(expectation, rows, should_stop)
    else:
        chunks = expected_on(expectation, plan.fitted, plan.arms, rows, should_stop, asked.averaged)
    estimator = estimator_for(plan, [plan.arms[1]], should_stop)
    totals = _totals(chunks, starts, _level_errors(asked, estimator), first)
    each = map(plan.aggregation.estimates, totals)
    delta, *sides = np.hstack([(its.delta, *margins(plan, its)) for its in each])
    cautions = Cautions.of(plan, estimator.uncertainty, 0, set())
    half = np.maximum(sides, cautions.least_margin * np.abs(delta)).T
    # A change's direction is judged from the table's range, which new rows may leave.
    direction = 0 if asked.new and asked.new.outside.keys() & plan.changed else plan.direction
    ends = sorted([0, direction * np.inf]) if direction else [-np.inf, np.inf]
    half = half + (np.nan if cautions.unbounded else 0)
    for name in asked.unknown.keys() - asked.averaged.keys():
        half[np.logical_and.reduceat(asked.unknown[name][rows], starts[:-1])] = np.nan
    if asked.new:
        half[np.logical_or.reduceat(asked.new.is_far[rows], starts[:-1])] = np.nan
    figures = {"delta": delta, "delta_low": delta - half[:, 0], "delta_high": delta + half[:, 1]}
    table = pl.DataFrame({name: its.clip(*ends) + 0.0 for name, its in figures.items()}).fill_nan(
        None
    )
    # New rows have their own ranges, and an effect needs no recorded outcome.
    replaced = ("missing_values", *(["extrapolation"] if asked.new else []))
    warnings = [one for one in cautions.found.values() if one.code not in replaced]
    if asked.new:
        warnings += _about_new_rows(asked.new, asked.columns)
    elif not plan.fitted.spec.privacy:  # A count could be of one subject.
        warnings += _about_blanks(asked)
    if asked.unknown and (asked.new or not plan.fitted.spec.privacy):
        table = table.with_columns(guessed=_guessed(asked.unknown, rows, starts))
    return Scores(asked.keys(rows[starts[:-1]]), table, warnings)


def _level_errors(asked: EffectsPlan, estimator: EffectEstimator) -> LevelErrors | None:
    """Of all the items, so that none depends on its page."""
    if asked.new or not isinstance(estimator, ForecastEstimator):
        return None
    (rows, starts), fitted = asked.items, asked.plan.fitted
    item, measured = np.full(fitted.factual.rows, asked.count), asked.plan.measured.indices
    item[rows] = np.repeat(np.arange(asked.count), np.diff(starts))
    ahead = measured[measured >= fitted.frame.rows]
    return estimator.level_errors("exact", item[ahead], asked.count + 1)


def _totals(
    chunks: Iterator[list[Values]], starts: Ints, levels: LevelErrors | None, offset: int
) -> Iterator[dict[str, Totals]]:
    """Of the items that end in each chunk of rows. The others' sums are carried to the next."""
    done, carried = 0, dict[tuple[int, str], Floats]()
    for arms in chunks:
        stop = done + next(iter(arms[0].values())).shape[1]
        first, last = starts.searchsorted(done, "right") - 1, starts.searchsorted(stop)
        ended, sums = int(last - first - (starts[last] > stop)), {}
        for arm, name, values in (
            (at, *pair) for at, its in enumerate(arms) for pair in its.items()
        ):
            if last - first < stop - done:
                values = np.add.reduceat(values, np.maximum(starts[first:last] - done, 0), axis=1)
            if starts[first] < done:
                values = np.hstack([values[:, :1] + carried[arm, name], values[:, 1:]])
            sums[arm, name], carried[arm, name] = values[:, :ended].T, values[:, -1:]
        counts, done = np.diff(starts[first : first + ended + 1]) * 1.0, stop
        found = {name: Totals(counts, 0 * counts, sums[0, name], sums[1, name]) for name in arms[0]}
        yield levels.added_to(found, first=offset + int(first)) if levels else found


def _guessed(unknown: Mapping[str, Flags], rows: Ints, starts: Ints) -> pl.Series:
    flags = [np.logical_or.reduceat(its[rows], starts[:-1]) for its in unknown.values()]
    _, first, place = np.unique(joint_codes([*np.array(flags, int)], len(flags[0])), True, True)
    named = (", ".join(n for n, its in zip(unknown, flags, strict=True) if its[at]) for at in first)
    return pl.Series([its or None for its in named], dtype=pl.String).gather(place)


def _about_blanks(asked: EffectsPlan) -> Iterator[Caution]:
    for name, flags in asked.unknown.items():
        sentence, count = (
            AVERAGED if name in asked.averaged else FILLED,
            flags[asked.items[0]].sum(),
        )
        detail = asked.plan.say(sentence, count=int(count), name=name)
        yield Caution(code="missing_values", detail=detail)


def _about_new_rows(new: NewRows, keys: list[str]) -> Iterator[Caution]:
    plan = new.plan
    for name, flags in new.unknown.items():
        detail = plan.say(AVERAGED, count=int(flags.sum()), name=name)
        yield Caution(code="missing_values", detail=detail)
    for name, count in new.outside.items():
        detail = plan.say(
            "On {count:,} rows, '{name}' is outside the table's range.", count=count, name=name
        )
        yield Caution(code="extrapolation", detail=detail)
    for name, count in new.strays.outside.items():
        detail = plan.say(
            "On {count:,} rows, the change takes '{name}' outside the table's range, so their"
            " effects are projections.",
            count=count,
            name=name,
        )
        yield Caution(code="extrapolation", detail=detail)
    for name in new.strays.clipped:
        yield Caution(code="clipped", detail=plan.say(sentences.CLIPPED, name=name))
    for text, count in new.strays.broken.items():
        detail = plan.say(
            "On {count:,} rows, the change breaks the constraint '{text}'.", count=count, text=text
        )
        yield Caution(code="constraint_violated", detail=detail)
    if unused := [name for name in new.table.columns if name not in (*new.values, *keys)]:
        detail = plan.say("These columns were not used: {names}.", names=", ".join(unused))
        yield Caution(code="unused_columns", detail=detail)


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
