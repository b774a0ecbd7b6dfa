"""Finds the sheet and the row that hold the column names, and the spec's columns among them."""

import re
from dataclasses import dataclass

from cfaas.errors import InvalidInput, suggest
from cfaas.schemas.spec import Spec
from cfaas.tables.cells import fold, shorten
from cfaas.tables.limits import check_width
from cfaas.tables.sheets import Sheet, unreadable


@dataclass(frozen=True)
class Header:
    """`positions` says where each wanted column is in `sheet.head[row]`."""

    sheet: Sheet
    row: int
    positions: dict[str, int]

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in self.sheet.head[self.row]]


def find_header(sheets: list[Sheet], spec: Spec) -> Header:
    """The first row that names the most of the spec's columns."""
    spellings = {name: _spellings(name, spec) for name in spec.columns}
    rows = [
        (sheet, index, _matches(row, spellings))
        for sheet in sheets
        for index, row in enumerate(sheet.head)
    ]
    complete = [row for row in rows if len(row[2]) == len(spellings)]
    if not complete:
        if not any(matches for _, _, matches in rows):
            raise _missing(guess_header(sheets), spec.columns)
        sheet, index, matches = max(rows, key=lambda row: len(row[2]))
        found = {name: places[0] for name, places in matches.items()}
        raise _missing(Header(sheet, index, found), [n for n in spec.columns if n not in found])
    if len(names := dict.fromkeys(sheet.name for sheet, _, _ in complete)) > 1:
        raise InvalidInput(
            f"The sheets {', '.join(map(repr, names))} all hold these columns. Name one in"
            " 'read.sheet'.",
            code="ambiguous_table",
            setting="read.sheet",
        )
    sheet, index, matches = complete[0]
    for name, places in matches.items():
        if len(places) > 1:
            raise InvalidInput(
                f"Columns {places[0] + 1} and {places[1] + 1} are both '{name}'. Rename one.",
                code="duplicate_column",
                column=name,
            )
    return Header(sheet, index, {name: matches[name][0] for name in spec.columns})


def guess_header(sheets: list[Sheet]) -> Header:
    """With no spec: the first row of words that is about as wide as the rows below it."""
    sheet = max(sheets, key=_tabularity)
    filled = [[cell.strip() for cell in row if cell.strip()] for row in sheet.head]
    if not any(filled):
        raise unreadable("The file holds no table: its first rows are empty.")
    typical = sorted(len(row) for row in filled if row)[sum(map(bool, filled)) * 2 // 3]
    worded = [
        index
        for index, row in enumerate(filled)
        if 2 * sum(bool(re.search(r"[^\W\d]", cell)) for cell in row) > len(row)
    ]
    # One name may be lacking, as over a column of row numbers.
    wide = [index for index in worded if len(filled[index]) >= typical - (typical > 3)]
    if not wide:
        raise unreadable("No row of column names was found. Add one above the data.")
    check_width(len(sheet.head[wide[0]]))
    positions: dict[str, int] = {}
    for position, name in enumerate(sheet.head[wide[0]]):
        if name.strip():
            positions.setdefault(name.strip(), position)
    return Header(sheet, wide[0], positions)


def _tabularity(sheet: Sheet) -> tuple[bool, int, int]:
    """The right separator gives most rows, the header among them, one width above 1."""
    widths = [len(row) for row in sheet.head if any(row)]
    width = max(widths, key=lambda width: (widths.count(width), width), default=0)
    alike = widths.count(width)
    return width > 1 and 2 * alike > len(widths), alike, width


def _loose(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", fold(name))


def _spellings(name: str, spec: Spec) -> list[set[str]]:
    """Its own name; then its aliases, and any of them with the variable's unit in brackets."""
    variable = spec.variables.get(name)
    names = [name, *(variable.aliases if variable else [])]
    unit = variable.unit if variable else None
    with_unit = [f"{n}{a}{unit}{b}" for n in names for a, b in ("()", "[]") if unit]
    return [{_loose(name)}, set(map(_loose, [*names, *with_unit]))]


def _matches(row: list[str], spellings: dict[str, list[set[str]]]) -> dict[str, list[int]]:
    """Where each column might be. A closer spelling takes its place first."""
    matches: dict[str, list[int]] = {}
    free: dict[str, list[int]] = {}
    for position, cell in enumerate(row):
        if (name := cell if cell in spellings else cell.strip()) in spellings:
            matches.setdefault(name, []).append(position)
        elif name:
            free.setdefault(_loose(name[:500]), []).append(position)
    for closeness in range(2):
        for name, forms in spellings.items():
            if name not in matches and (shared := forms[closeness] & free.keys()):
                matches[name] = sorted(place for form in shared for place in free.pop(form))
    return matches


def _missing(header: Header, names: list[str]) -> InvalidInput:
    check_width(len(header.names))
    others = [shorten(name) for name in header.names if name]
    more = f" It also lacks {', '.join(map(repr, names[1:10]))}." if names[1:] else ""
    garbled = header.sheet.encoding_is_guessed
    hint = " If the names look garbled, set 'read.encoding'." if garbled else ""
    return InvalidInput(
        f"The table has no column '{names[0]}'. {suggest(names[0], others)}{more}{hint}",
        code="missing_column",
        column=names[0],
    )
