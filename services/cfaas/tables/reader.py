"""Reads a file under a spec, and reports how."""

from dataclasses import dataclass, replace

import polars as pl

from cfaas.schemas.report import ColumnReport, ReadAs, Report
from cfaas.schemas.spec import Spec
from cfaas.tables.cells import Cells, shorten, tidied
from cfaas.tables.clutter import clutter
from cfaas.tables.columns import may_be_number, typed_table
from cfaas.tables.files import open_sheets, refusing_damage
from cfaas.tables.header import Header, find_header
from cfaas.tables.sheets import unreadable


@dataclass(frozen=True)
class Upload:
    table: pl.DataFrame
    report: Report


def read_table(
    data: bytes, spec: Spec, content_type: str | None = None, *, like: pl.Schema | None = None
) -> Upload:
    """Read a file. `like` is the schema of the stored table that its rows will join.

    The bytes decide the format, whatever `content_type` says.
    """
    with refusing_damage():
        header = find_header(open_sheets(data, spec.read), spec)
        loaded = load_columns(header)
    time = spec.time_parts[0] if spec.time_parts else spec.time_column
    columns, dropped, notes = records_of(loaded, header, time, spec.read.missing)
    sheet = header.sheet
    if header.row:
        notes.insert(0, f"The header is row {header.row + 1}; what is above it was skipped.")
    if sheet.encoding_is_guessed and not spec.read.encoding:
        notes.append(
            f"The encoding, {sheet.encoding}, is a guess. If names look garbled, set"
            " 'read.encoding' or save the file as 'CSV UTF-8'."
        )
    column_notes = {name: cells.notes for name, cells in columns.items()}
    table = typed_table(columns, spec, sheet.decimal, like)
    names, used = header.names, set(header.positions.values())
    report = Report(
        rows=table.height,
        format=sheet.format,
        encoding=sheet.encoding,
        sheet=sheet.name,
        columns=[
            _describe(table.get_column(name), names[position], column_notes[name], spec)
            for name, position in header.positions.items()
        ],
        dropped_columns=[shorten(n) for i, n in enumerate(names) if n and i not in used],
        dropped_rows=dropped,
        notes=notes,
    )
    return Upload(table, report)


def load_columns(header: Header) -> dict[int, Cells]:
    """The wanted columns by position, and the first, where a total or a footnote says so."""
    positions = sorted({_first_position(header), *header.positions.values()})
    return dict(zip(positions, header.sheet.load(header.row, positions), strict=True))


def records_of(
    loaded: dict[int, Cells], header: Header, time: str | None, missing: list[str]
) -> tuple[dict[str, Cells], int, list[str]]:
    """The wanted columns, tidied and with only their records; how many rows went, and why."""
    first = loaded[_first_position(header)]
    columns = {}
    for name, position in header.positions.items():
        columns[name] = tidied(replace(loaded.pop(position), name=name), missing)
        if position == _first_position(header):
            first = columns[name]
    if loaded and first.is_text:
        first = tidied(first, missing)
    drop, notes = clutter(list(columns.values()), first, columns.get(time or ""))
    if drop.all():
        raise unreadable("The table has a header but no rows.")
    if drop.any():
        columns = {name: cells.filter(~drop) for name, cells in columns.items()}
    return columns, int(drop.sum()), notes


def _first_position(header: Header) -> int:
    return next(position for position, name in enumerate(header.names) if name)


def _describe(column: pl.Series, header: str, notes: list[str], spec: Spec) -> ColumnReport:
    values, levels = column.alias(""), None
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
        variable = spec.variables.get(column.name)
        inferred = variable is not None and variable.kind is None and variable.role != "label"
        declared = variable is not None and variable.kind == "binary"
        read_as = "binary" if declared or (inferred and levels == 2) else "category"
    return ColumnReport(
        name=column.name,
        header=header,
        read_as=read_as,
        missing=values.null_count(),
        levels=levels,
        notes=notes,
    )
