"""Reads a file under a spec, and reports how."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import polars as pl

from cfaas.messages import say
from cfaas.schemas.report import ColumnReport, Conventions, ReadAs, Report
from cfaas.schemas.spec import Spec
from cfaas.tables.cells import Cells, shorten, tidied
from cfaas.tables.clutter import clutter
from cfaas.tables.columns import check_meanings, may_be_number, tidied_under, typed_table
from cfaas.tables.files import open_sheets, refusing_damage
from cfaas.tables.header import Header, find_header
from cfaas.tables.limits import HEADER_ROWS, check_quota
from cfaas.tables.sheets import unreadable
from cfaas.tables.wide import lengthened

_NO_ROWS = say("The table has a header but no rows.")


@dataclass(frozen=True)
class Upload:
    table: pl.DataFrame
    report: Report


def read_table(
    data: bytes,
    spec: Spec,
    content_type: str | None = None,
    *,
    like: pl.Schema | None = None,
    earlier: Conventions | None = None,
    max_rows: int | None = None,
    streamed: bool = False,
) -> Upload:
    """Read a file. The bytes decide the format, whatever `content_type` says.

    For rows that will join a stored table, `like` is its schema, and `earlier` is the
    `conventions` of its last upload's report.
    """
    with refusing_damage():
        header = find_header(open_sheets(data, spec.read, max_rows), spec)
        check_quota(header.sheet.height - header.row - 2 * HEADER_ROWS, max_rows)
        loaded = load_columns(header)
    sheet, earlier, proven = header.sheet, earlier or Conventions(), dict[str, str]()
    time = spec.time_parts[0] if spec.time_parts else spec.time_column
    columns, dropped, notes = records_of(loaded, header, time, partial(tidied_under, spec=spec))
    if header.periods:
        beside = {name: columns.pop(name) for name in header.positions}
        columns, more = lengthened(beside, list(columns.values()), spec)
        notes += more
    columns = {
        name: replace(columns[name], earlier=earlier, proven=proven, streamed=streamed)
        for name in spec.columns
    }
    check_quota(height := columns[spec.columns[0]].values.len(), max_rows)
    if not height:
        raise unreadable(_NO_ROWS)
    if header.row:
        notes.insert(
            0, say("The header is row {row}; what is above it was skipped.", row=header.row + 1)
        )
    if sheet.encoding_is_guessed and not spec.read.encoding:
        notes.append(
            say(
                "The encoding, {encoding}, is a guess. If names look garbled, set 'read.encoding'"
                " or save the file as 'CSV UTF-8'.",
                encoding=sheet.encoding,
            )
        )
    column_notes = {name: cells.notes for name, cells in columns.items()}
    table = typed_table(columns, spec, sheet.decimal, like)
    if like is None:  # Added rows are judged with the stored ones.
        check_meanings(table, spec)
    names, used = header.names, set(header.positions.values())
    headers = {name: names[position] for name, position in header.positions.items()}
    report = Report(
        rows=table.height,
        format=sheet.format,
        encoding=sheet.encoding,
        sheet=sheet.name,
        columns=[
            _describe(table[name], headers.get(name, name), column_notes[name], spec)
            for name in spec.columns
        ],
        dropped_columns=[shorten(n) for i, n in enumerate(names) if n and i not in used],
        dropped_rows=dropped,
        conventions=earlier.model_copy(update=proven),
        notes=notes,
    )
    return Upload(table, report)


def load_columns(header: Header) -> dict[int, Cells]:
    """The wanted columns by position, and the first ones, where a total or a footnote says so."""
    positions = sorted({*_leading(header), *header.positions.values(), *header.periods})
    return dict(zip(positions, header.sheet.load(header.row, positions), strict=True))


def records_of(
    loaded: dict[int, Cells], header: Header, time: str | None, tidy: Callable[[Cells], Cells]
) -> tuple[dict[str, Cells], int, list[str]]:
    """The wanted columns, tidied and with only their records; how many rows went, and why.

    The periods' columns come last, under keys that no name can be.
    """
    wanted = {position: (name, name) for name, position in header.positions.items()}
    wanted |= {position: (f" {position}", period) for position, period in header.periods.items()}
    found = {at: tidy(replace(loaded.pop(at), name=name)) for at, (_, name) in wanted.items()}
    columns = {key: found[at] for at, (key, _) in wanted.items()}
    found |= {at: tidied(cells, []) for at, cells in loaded.items() if cells.is_text}
    leading = [found[at] for at in _leading(header) if at in found] or [*columns.values()][:1]
    drop, notes = clutter(list(columns.values()), leading, columns.get(time or ""))
    if drop.all():
        raise unreadable(_NO_ROWS)
    if drop.any():
        columns = {name: cells.filter(~drop) for name, cells in columns.items()}
    return columns, int(drop.sum()), notes


def _leading(header: Header) -> list[int]:
    """The first two columns that hold anything, named or not."""
    rows, width = header.sheet.head[header.row :], len(header.names)
    filled = (at for at in range(width) if any("".join(row[at : at + 1]).strip() for row in rows))
    return list(islice(filled, 2))


def _describe(column: pl.Series, header: str, notes: list[str], spec: Spec) -> ColumnReport:
    values, levels = column.alias(""), None
    variable = spec.variables.get(column.name)
    read_as: ReadAs
    if column.name == spec.time_column or (
        column.name in spec.time_parts and values.dtype == pl.Date
    ):
        temporal: ReadAs = "date" if values.dtype == pl.Date else "datetime"
        read_as = temporal if values.dtype.is_temporal() else "step"
    elif column.name in spec.time_parts:
        read_as = "step"
    elif values.dtype == pl.Float64 and may_be_number(column.name, spec):
        read_as = "number"
    else:
        levels = values.drop_nulls().n_unique()
        inferred = variable is not None and variable.kind is None and variable.role != "label"
        declared = variable is not None and (
            variable.kind == "binary" or variable.positive is not None
        )
        read_as = "binary" if declared or (inferred and levels == 2) else "category"
    if (fill := variable.fill if variable else None) is not None and values.has_nulls():
        notes.append(
            say("{count:,} empty cells stand for {fill!r}.", count=values.null_count(), fill=fill)
        )
    return ColumnReport(
        name=column.name,
        header=header,
        read_as=read_as,
        missing=values.null_count() if fill is None else 0,
        levels=levels,
        notes=notes,
    )
