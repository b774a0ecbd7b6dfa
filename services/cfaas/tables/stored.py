"""Tables that were read earlier: under a changed spec, and with rows added."""

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec
from cfaas.schemas.time_parts import assign_parts
from cfaas.tables.cells import NO_VALUE, Cells, fold, tidied
from cfaas.tables.columns import keys_of, may_be_number, typed_table
from cfaas.tables.levels import TRUTH, as_text
from cfaas.tables.limits import MAX_LEVELS, check_shape
from cfaas.tables.sheets import columns_of
from cfaas.tables.time_parts import evident_part


def conform(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """A stored table under a changed spec."""
    for name in spec.columns:
        if name not in table.columns:
            raise InvalidInput(
                f"The table has no column '{name}'.", code="missing_column", column=name
            )
    table = pl.DataFrame([table.get_column(name) for name in spec.columns])
    if table.is_empty():
        return table
    columns = {cells.name: tidied(cells, spec.read.missing) for cells in columns_of(table, 1)}
    like = table.schema
    if (time := spec.time_column) and like.get(time) == pl.String:  # Until now it was a label.
        del like[time]
    return typed_table(columns, spec, ".", like)


def append_rows(old: pl.DataFrame, new: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Both tables' rows. A new row replaces an old one of the same entity and time."""
    for name in spec.time_parts:
        if old.height and old.schema[name] != new.schema[name]:
            raise InvalidInput(
                f"Column '{name}' is not written as the stored rows' '{old[name][0]}' is.",
                code="bad_cell",
                column=name,
            )
    both = pl.DataFrame(
        {
            name: _joined(
                name, old.get_column(name).alias(""), new.get_column(name).alias(""), spec
            )
            for name in spec.columns
        }
    )
    if spec.time_parts:
        both = _latest_by_parts(both, old.height, spec)
    elif spec.time is not None:
        both = both.filter(keys_of(both, spec).to_struct().is_last_distinct())
    check_shape(both.height, both.width)
    return conform(both, spec)


def _latest_by_parts(both: pl.DataFrame, old_rows: int, spec: Spec) -> pl.DataFrame:
    """The parts are the key, since the new rows alone may not show that hours run from 1 to 24."""
    parts = assign_parts({cells.name: evident_part(cells) for cells in _parts_of(both, spec)})
    names = [*spec.entities, *parts.values()]
    keys = pl.DataFrame({str(index): both.get_column(name) for index, name in enumerate(names)})
    # An hour that the clocks repeated comes twice in one table. Its order tells the passes apart.
    row = pl.int_range(pl.len())
    keys = keys.with_columns(repeat=row.over(*keys.columns, row >= old_rows))
    latest = keys.with_row_index().filter(keys.to_struct().is_last_distinct())
    return both[latest.sort(keys.columns)["index"]]


def _parts_of(table: pl.DataFrame, spec: Spec) -> list[Cells]:
    return [cells for cells in columns_of(table, 1) if cells.name in spec.time_parts]


def _joined(name: str, old: pl.Series, new: pl.Series, spec: Spec) -> pl.Series:
    """One column of both tables, with the new values spelled as the old ones are."""
    if old.count() == 0 or new.count() == 0:
        dtype = new.dtype if new.count() else old.dtype
        return pl.concat([old.cast(dtype), new.cast(dtype)])
    if old.dtype != pl.String and new.dtype != pl.String:
        dtype = old.dtype if old.dtype == new.dtype else pl.Float64()
        return pl.concat([old.cast(dtype), new.cast(dtype)])
    known, text = as_text(old.drop_nulls().unique()), as_text(new)
    if known.len() <= MAX_LEVELS and not (spec.privacy and name == spec.privacy.subject):
        text = _respelled(text, known.sort().to_list())
    if old.dtype != pl.String and text.drop_nulls().is_in(known.to_list()).all():
        return pl.concat([old, text.cast(old.dtype)])
    if old.dtype != pl.String and may_be_number(name, spec):
        raise InvalidInput(
            f"Column '{name}' holds words, but the stored rows hold numbers. Write it as they do.",
            code="bad_cell",
            column=name,
        )
    return pl.concat([as_text(old), text])


def _respelled(text: pl.Series, known: list[str]) -> pl.Series:
    spellings: dict[str, str | None] = {fold(level): level for level in known}
    if set(known) <= {"yes", "no"}:
        spellings = {**dict.fromkeys(NO_VALUE), **TRUTH}
    elif set(known) <= {"0", "1"}:
        spellings = {word: str(int(meaning == "yes")) for word, meaning in TRUTH.items()}
    unknown = set(text.drop_nulls().unique()).difference(known)
    changes = {level: spellings[fold(level)] for level in unknown if fold(level) in spellings}
    return text.replace(changes) if changes else text
