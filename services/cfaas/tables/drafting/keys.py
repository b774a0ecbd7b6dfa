"""Which columns give the time and the entity, even where a few rows spoil them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.spec import ReadSettings
from cfaas.schemas.time_parts import COMBINATIONS, Part, part_named
from cfaas.tables import words
from cfaas.tables.cells import BadCells, Cells, listed
from cfaas.tables.drafting.column import Column, side_by_side
from cfaas.tables.levels import as_text
from cfaas.tables.time_parts import evident_part, read_time_parts
from cfaas.tables.times import read_times

_SPOILED_TIMES = 0.1
_SPOILED_KEYS = 0.02
_SPARSEST_PANEL = 0.1  # Of entities × times. With fewer rows, a key is unique only by chance.
_FEWEST_TIMES_IN_LOG = 16  # Fewer could not show how much the rows of one time share.
_PACKED = 190_001  # As 190001 is January 1900.
_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Time:
    """`spoiled` marks the rows that have none."""

    columns: list[Column]
    spoiled: pl.Series
    moments: pl.Series | None
    """None until a `read` setting says how they are written."""

    @property
    def is_counted(self) -> bool:
        return self.moments is not None and not self.moments.dtype.is_temporal()

    @property
    def count(self) -> int:
        return side_by_side(self.columns).filter(~self.spoiled).n_unique()

    @property
    def is_regular(self) -> bool:
        """Whether steps or clock times mostly come at one interval, as durations do not."""
        if self.moments is None or self.moments.dtype == pl.Date:
            return True
        gaps = self.moments.unique().sort().to_physical().diff().drop_nulls()
        return gaps.is_empty() or 3 * (gaps == gaps.mode().min()).sum() >= gaps.len()


@dataclass(frozen=True)
class Keys:
    time: list[Column] = field(default_factory=list)
    entities: list[Column] = field(default_factory=list)
    transactions: bool = False
    other_times: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_keys(columns: list[Column], settings: ReadSettings, periods: str | None) -> Keys:
    """`periods` is the column that a wide table's headers have become."""
    times = [time for column in columns if (time := _as_time(column, settings, periods))]
    times.sort(key=lambda time: (time.columns[0].name != periods, time.is_counted, -time.count))
    dated = [time.columns[0] for time in times]
    height = columns[0].values.len()
    usable = [
        time
        for time in [*times[:3], *_split_times(columns, settings)]
        if periods in (None, *(column.name for column in time.columns))
        if time.count > 1 or height == 1 or periods
        if not time.columns[0].says(words.NOT_THE_TIME)
    ]
    # A row that is in the file twice says nothing about which columns are the key.
    distinct = side_by_side(columns).hash_rows().is_first_distinct()
    keyed = []
    for time in usable:
        others = [column for column in columns if column not in (*dated, *time.columns)]
        if time.is_regular and (found := _entities(time, others, distinct)) is not None:
            keyed.append((time, found))
    if keyed:
        time, entities = min(keyed, key=lambda pair: _rank(*pair))
        notes = [*_spoiled(time), *_repeated(time, entities)]
        keys = Keys(time.columns, entities, notes=notes)
    elif logs := [time for time in usable if periods or _suits_log(time)]:
        # Of a date and its hour, the date is the level at which rows share their errors.
        keys = Keys(logs[0].columns, transactions=True, notes=list(_spoiled(logs[0])))
    else:
        keys = Keys()
    return replace(keys, other_times=[column for column in dated if column not in keys.time])


def _rank(time: Time, entities: list[Column]) -> tuple[bool, int, bool, int]:
    # A month's number may tell this file's rows apart, but not next year's.
    is_bare = time.is_counted and part_named(time.columns[0].name) is not None
    return _repeats(time, entities).sum() > 0, len(entities), is_bare, len(time.columns)


def _suits_log(time: Time) -> bool:
    is_calendar = not time.is_counted or part_named(time.columns[0].name) == "year"
    return is_calendar and time.count >= _FEWEST_TIMES_IN_LOG


def _as_time(column: Column, settings: ReadSettings, periods: str | None) -> Time | None:
    is_step = column.name == periods or column.says(words.STEP)
    if column.kind == "binary" or (column.says(words.IDENTIFIER) and not is_step):
        return None
    if column.kind == "number" and not (is_step or column.says(words.DATE)):
        numbers = column.numbers.drop_nulls()
        if column.says(words.LEVER, words.OUTCOME, words.COST) or not (numbers >= _PACKED).all():
            return None
    cells = column.cells
    if cells.values.len() > _SAMPLE and _readable(cells.gather(_spread(cells)), settings) is None:
        return None
    if (found := _readable(cells, settings)) is None:
        return None
    time = Time([column], *found)
    return time if is_step or not time.is_counted else None


def _spread(cells: Cells) -> pl.Series:
    return pl.int_range(0, cells.values.len(), cells.values.len() // _SAMPLE, eager=True)


def _readable(cells: Cells, settings: ReadSettings) -> tuple[pl.Series, pl.Series | None] | None:
    """The rows that hold no time, if they are few, and the others' times."""
    spoiled = cells.values.is_null()
    while spoiled.sum() <= max(_SPOILED_TIMES * spoiled.len(), spoiled.len() > 3):
        try:
            return spoiled, read_times(cells.filter(~spoiled), settings, None, [])
        except BadCells as refusal:
            if refusal.code == "ambiguous_table":
                return spoiled, None
            spoiled |= _like(cells, refusal.rows)
    return None


def _split_times(columns: list[Column], settings: ReadSettings) -> Iterator[Time]:
    """The sets of columns that read as the parts of a time."""
    named: dict[Part | None, Column] = {}
    for column in columns:
        # A large number is a date only under a date's name, and "hours worked" is a measurement.
        is_shown = column.kind != "number" or column.says(words.DATE, words.STEP)
        is_named = column.says(words.STEP) or len(words.plain(column.name).split()) == 1
        shown = evident_part(column.cells) if is_shown else None
        named.setdefault(shown or (part_named(column.name) if is_named else None), column)
    for combination in COMBINATIONS:
        if named.keys() >= set(combination):
            parts = [named[part] for part in combination]
            if time := _joined(parts, settings):
                yield time


def _joined(parts: list[Column], settings: ReadSettings) -> Time | None:
    spoiled = side_by_side(parts).select(pl.any_horizontal(pl.all().is_null())).to_series()
    while spoiled.sum() <= _SPOILED_TIMES * spoiled.len():
        try:
            cells = {part.name: part.cells.filter(~spoiled) for part in parts}
            return Time(parts, spoiled, read_time_parts(cells, settings, [])[1])
        except BadCells as refusal:
            if refusal.code == "ambiguous_table":
                return Time(parts, spoiled, None)
            part = next(part for part in parts if part.name == refusal.extra["column"])
            spoiled |= _like(part.cells, refusal.rows)
        except InvalidInput:
            break
    return None


def _like(cells: Cells, rows: pl.Series) -> pl.Series:
    """The cells that are written as those in `rows` are."""
    text = as_text(cells.values)
    return text.is_in(text.filter(cells.rows.is_in(rows.implode())).implode()).fill_null(True)


def _entities(time: Time, others: list[Column], distinct: pl.Series) -> list[Column] | None:
    """The fewest columns that, with the time, tell all rows apart, or all but a few."""
    rows, times = int((distinct & ~time.spoiled).sum()), time.count
    tolerated = max(_SPOILED_KEYS * rows, 1)
    names = [
        column
        for column in others
        if column.is_id or (column.kind == "category" and not column.says(words.LEVER))
        if column.levels > 1 and 3 * column.levels <= 2 * rows
        if column.values.filter(~time.spoiled).null_count() <= tolerated
    ]
    names.sort(key=lambda column: not column.is_id)
    found = []
    for entities in (list(some) for size in range(4) for some in combinations(names[:6], size)):
        repeats = _repeats(time, entities, distinct).sum()
        units = side_by_side(entities).n_unique() if entities and repeats <= tolerated else 1
        if repeats <= tolerated and rows >= _SPARSEST_PANEL * units * times:
            # Any column may happen to differ on a repeated row. Only an id explains it.
            rank = sum(not column.is_id for column in entities), repeats > 0
            found.append((rank, entities))
            if not any(rank):
                break
    return min(found, key=lambda pair: pair[0])[1] if found else None


def _repeats(time: Time, entities: list[Column], among: pl.Series | None = None) -> pl.Series:
    """Whether each row has the entity and time of an earlier one."""
    keys = side_by_side([*time.columns, *entities]).hash_rows()
    kept = ~time.spoiled if among is None else among & ~time.spoiled
    return ~keys.set(~kept, None).is_first_distinct() & kept


def _names(columns: list[Column]) -> str:
    return " and ".join(f"'{column.name}'" for column in columns)


def _spoiled(time: Time) -> Iterator[str]:
    if time.spoiled.any():
        rows = listed(time.columns[0].cells.rows.filter(time.spoiled))
        yield say(
            "{columns} is the time, but there is none in {rows}.",
            columns=_names(time.columns),
            rows=rows,
        )
    if time.moments is not None and time.moments.n_unique() >= _FEWEST_TIMES_IN_LOG:
        ticks = time.moments.to_physical()
        second, last_but_one = ticks.unique().sort().gather([1, -2])
        span = last_but_one - second
        if (is_far := ~ticks.is_between(second - span, last_but_one + span)).any():
            rows = listed(time.columns[0].cells.rows.filter(~time.spoiled).filter(is_far))
            yield say(
                "The time in {rows} is far from all the others. Check it for a slip.", rows=rows
            )


def _repeated(time: Time, entities: list[Column]) -> Iterator[str]:
    if (repeats := _repeats(time, entities)).any():
        rows = listed([*entities, *time.columns][0].cells.rows.filter(repeats))
        yield say(
            "Each row has its own {key}, except {rows}.",
            key=_names([*entities, *time.columns]),
            rows=rows,
        )
