"""Tables that were read earlier: under a changed spec, and with rows added."""

from collections import Counter
from collections.abc import Collection

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.levels import level_key
from cfaas.schemas.spec import Spec
from cfaas.schemas.time_parts import assign_parts
from cfaas.tables.cells import NO_VALUE, Cells, shorten
from cfaas.tables.columns import check_meanings, keys_of, may_be_number, tidied_under, typed_table
from cfaas.tables.levels import TRUTH, as_text
from cfaas.tables.limits import MAX_LEVELS, check_shape
from cfaas.tables.sheets import columns_of, values_of
from cfaas.tables.time_parts import evident_part


def conform(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """A stored table under a changed spec. Columns that it no longer names stay as they are."""
    for name in spec.columns:
        if name not in table.columns:
            raise InvalidInput(
                say("The table has no column '{name}'.", name=name),
                code="missing_column",
                column=name,
            )
    if table.is_empty():
        return table
    named = table[spec.columns]
    columns = {cells.name: tidied_under(cells, spec) for cells in columns_of(named, 1)}
    like = named.schema
    if (time := spec.time_column) and like.get(time) == pl.String:  # Until now it was a label.
        del like[time]
    table = typed_table(columns, spec, ".", like, _unnamed(table, spec))
    check_meanings(table, spec)
    return table


def append_rows(old: pl.DataFrame, new: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Both tables' rows. A new row replaces an old one of the same entity and time.

    Columns that the spec no longer names keep their values, even on a row that is replaced.
    """
    for name in spec.time_parts:
        if old.height and old.schema[name] != new.schema[name]:
            raise InvalidInput(
                say(
                    "Column '{name}' is not written as the stored rows' '{old}' is.",
                    name=name,
                    old=old[name][0],
                ),
                code="bad_cell",
                column=name,
            )
    both = pl.DataFrame(
        {
            name: joined_column(name, values_of(old, name), values_of(new, name), spec)
            for name in spec.columns
        }
    )
    first = last = pl.int_range(both.height, eager=True)
    if spec.time is not None and not spec.transactions:
        first, last = _rows_of_each_key(both, old.height, spec)
        _check_replaced(both, new, last.filter((first != last) & (last >= old.height)), spec)
    check_shape(last.len(), both.width)
    unnamed = [
        column.alias("").extend_constant(None, new.height).gather(first).alias(column.name)
        for column in _unnamed(old, spec)
    ]
    return conform(both[last].hstack(unnamed), spec)


def _unnamed(table: pl.DataFrame, spec: Spec) -> list[pl.Series]:
    return [column for column in table.get_columns() if column.name not in spec.table_columns]


def _rows_of_each_key(both: pl.DataFrame, old_rows: int, spec: Spec) -> tuple[pl.Series, pl.Series]:
    """The first and the last row of each entity and time, in that order."""
    if spec.time_parts:
        # The parts are the key, since the new rows alone may not show that hours run from 1 to 24.
        parts = assign_parts({cells.name: evident_part(cells) for cells in _parts_of(both, spec)})
        names = [*spec.entities, *parts.values()]
        keys = pl.DataFrame({str(index): both[name] for index, name in enumerate(names)})
        # An hour that the clocks repeated comes twice. Its order tells the passes apart.
        row = pl.int_range(pl.len())
        keys = keys.with_columns(repeat=row.over(*keys.columns, row >= old_rows))
    else:
        keys = keys_of(both, spec)
    rows = keys.with_row_index().group_by(keys.columns)
    ends = rows.agg(first=pl.min("index"), last=pl.max("index")).sort(keys.columns)
    return ends["first"], ends["last"]


def _check_replaced(both: pl.DataFrame, new: pl.DataFrame, rows: pl.Series, spec: Spec) -> None:
    """`rows` replace earlier ones. One that does so under another spelling may be someone else."""
    for name in (name for name in spec.entities if new.schema[name] == pl.String):
        written = values_of(new, name).gather(rows - (both.height - new.height))
        stored = as_text(values_of(both, name).gather(rows))
        for place in (written != stored).arg_true().head(1):
            raise InvalidInput(
                say(
                    "New rows of {name} '{written}' have the same times as stored rows of"
                    " '{stored}'. To replace those, spell it as they do. If they are two, give"
                    " '{name}' the role label, and list both in its 'levels'.",
                    name=name,
                    written=shorten(written[place]),
                    stored=shorten(stored[place]),
                ),
                code="ambiguous_table",
                column=name,
                setting=f"variables.{name}.levels",
            )


def _parts_of(table: pl.DataFrame, spec: Spec) -> list[Cells]:
    return [cells for cells in columns_of(table, 1) if cells.name in spec.time_parts]


def joined_column(name: str, old: pl.Series, new: pl.Series, spec: Spec) -> pl.Series:
    """One column of both tables, with the new values spelled as the old ones are."""
    if old.count() == 0 or new.count() == 0:
        dtype = new.dtype if new.count() else old.dtype
        return pl.concat([old.cast(dtype), new.cast(dtype)])
    if old.dtype != pl.String and new.dtype != pl.String:
        dtype = old.dtype if old.dtype == new.dtype else pl.Float64()
        return pl.concat([old.cast(dtype), new.cast(dtype)])
    known, text = as_text(old.drop_nulls().unique()), as_text(new)
    if known.len() <= MAX_LEVELS and not (spec.privacy and name == spec.privacy.subject):
        listed = spec.variables[name].levels if name in spec.variables else {}
        text = _respelled(text, known.sort().to_list(), listed)
    if old.dtype != pl.String and text.drop_nulls().is_in(known.to_list()).all():
        return pl.concat([old, text.cast(old.dtype)])
    if old.dtype != pl.String and may_be_number(name, spec):
        raise InvalidInput(
            say(
                "Column '{name}' holds words, but the stored rows hold numbers. Write it as they"
                " do.",
                name=name,
            ),
            code="bad_cell",
            column=name,
        )
    return pl.concat([as_text(old), text])


def _respelled(text: pl.Series, known: list[str], listed: Collection[str]) -> pl.Series:
    """Where either table tells a level's spellings apart, they all stay as they are."""
    written = set(text.drop_nulls().unique())
    spellings: dict[str, str | None] = {level_key(level): level for level in known}
    for levels in (known, written):
        for key, count in Counter(map(level_key, levels)).items():
            if count > 1:
                spellings.pop(key, None)
    if set(known) <= {"yes", "no"}:
        spellings = {**dict.fromkeys(NO_VALUE), **TRUTH}
    elif set(known) <= {"0", "1"}:
        spellings = {word: str(int(meaning == "yes")) for word, meaning in TRUTH.items()}
    keys = {level: level_key(level) for level in written.difference(known, listed)}
    changes = {level: spellings[key] for level, key in keys.items() if key in spellings}
    return text.replace(changes) if changes else text
