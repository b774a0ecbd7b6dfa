"""Finds the sheet and the row that hold the column names, and the spec's columns among them."""

import re
from collections import Counter
from dataclasses import dataclass, field

from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.spec import ReadSettings, Spec
from cfaas.tables.cells import loose_name, shorten
from cfaas.tables.limits import check_width
from cfaas.tables.sheets import Sheet, unreadable
from cfaas.tables.wide import NO_PERIODS, looks_wide, periods_in


@dataclass(frozen=True)
class Header:
    """`positions` says where each wanted column is in `sheet.head[row]`.

    In a wide table, `periods` gives the period of each of the columns that stand for one.
    """

    sheet: Sheet
    row: int
    positions: dict[str, int]
    periods: dict[int, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return _names(self.sheet.head[self.row], self.periods)


def find_header(sheets: list[Sheet], spec: Spec) -> Header:
    """The first row that names the most of the spec's columns."""
    wanted = [*spec.columns, *filter(None, [spec.read.variable_column])]
    spellings = {name: _spellings(name, spec) for name in wanted}
    rows = [
        (sheet, index, _matches(_names(row, periods), spellings), periods)
        for sheet in sheets
        for index, row in _candidates(sheet, spec.read)
        if (periods := periods_in(row) if spec.read.wide else {}) or not spec.read.wide
    ]
    if not rows:
        raise unreadable(
            NO_PERIODS if spec.read.wide else say("The table has no such 'header_row'.")
        )
    if spec.read.wide:
        # Its time and variables head no column, so the rows with the most periods are the headers.
        best = max((len(matches), len(periods)) for _, _, matches, periods in rows)
        complete = [row for row in rows if (len(row[2]), len(row[3])) == best]
        wanted = [name for name in wanted if name in (*spec.entities, spec.read.variable_column)]
    else:
        complete = rows
    if not (complete := [row for row in complete if row[2].keys() >= set(wanted)]):
        if not any(row[2] for row in rows):
            raise _missing(guess_header(sheets, spec.read), wanted)
        sheet, index, matches, _ = max(rows, key=lambda row: len(row[2]))
        raise _missing(Header(sheet, index, {}), [name for name in wanted if name not in matches])
    if len(names := dict.fromkeys(row[0].name for row in complete)) > 1:
        raise InvalidInput(
            say(
                "The sheets {names} all hold these columns. Name one in 'read.sheet'.",
                names=", ".join(map(repr, names)),
            ),
            code="ambiguous_table",
            setting="read.sheet",
        )
    sheet, index, matches, periods = complete[0]
    for name, places in matches.items():
        if len(places) > 1:
            raise InvalidInput(
                say(
                    "Columns {first} and {second} are both '{name}'. Rename one.",
                    first=places[0] + 1,
                    second=places[1] + 1,
                    name=name,
                ),
                code="duplicate_column",
                column=name,
            )
    positions = {name: matches[name][0] for name in spellings if name in matches}
    return Header(sheet, index, positions, periods)


def guess_header(sheets: list[Sheet], settings: ReadSettings) -> Header:
    """With no spec: of the rows about as wide as the table, the one that holds the most names."""
    sheet = max(sheets, key=_tabularity)
    widths = sorted(filter(None, map(_filled, sheet.head)))
    if not widths:
        raise unreadable(say("The file holds no table: its first rows are empty."))
    typical = widths[len(widths) * 2 // 3]
    seen = Counter(cell for row in sheet.head for cell in enumerate(map(str.strip, row)))
    ranks, figures = {}, _first_row_of_figures(sheet, typical)
    for index, row in _candidates(sheet, settings):
        cells = [cell.strip() for cell in row]
        periods = periods_in(row) if index <= figures else {}
        words = [at for at, cell in enumerate(cells) if _is_word(cell) or at in periods]
        # One name may be lacking, as over a column of row numbers.
        is_wide = _filled(row) >= typical - (typical > 3)
        if settings.header_row or (is_wide and 2 * len(words) > _filled(row)):
            ranks[index] = (
                not any(cell.endswith((":", "：")) for cell in cells),  # "Prepared by:", "Ann"
                len({cells[at] for at in words if seen[at, cells[at]] <= 2}),
                index + 1 == figures < len(sheet.head),
            )
    if not ranks:
        raise unreadable(
            say(
                "No row of column names was found. Add one above the data, or set"
                " 'read.header_row'."
            )
        )
    index = max(ranks, key=ranks.__getitem__)
    check_width(len(row := sheet.head[index]))
    periods = periods_in(row) if settings.wide or looks_wide(row, sheet.head[index + 1 :]) else {}
    positions: dict[str, int] = {}
    for position, name in enumerate(_names(row, periods)):
        if name:
            positions.setdefault(name, position)
    return Header(sheet, index, positions, periods)


def _candidates(sheet: Sheet, settings: ReadSettings) -> list[tuple[int, list[str]]]:
    rows = list(enumerate(sheet.head))
    # Parquet and JSON Lines have only their names in view.
    if settings.header_row is None or sheet.format in ("parquet", "json lines"):
        return rows
    return rows[settings.header_row - 1 : settings.header_row]


def _names(row: list[str], periods: dict[int, str]) -> list[str]:
    """Without the periods. To their left, a column with no name is known by its number."""
    first = min(periods, default=0)
    return [
        "" if at in periods else cell.strip() or (f"column {at + 1}" if at < first else "")
        for at, cell in enumerate(row)
    ]


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_word(cell: str) -> bool:
    return re.search(r"[^\W\d]", cell) is not None


def _first_row_of_figures(sheet: Sheet, width: int) -> int:
    return next(
        (
            index
            for index, row in enumerate(sheet.head)
            if _filled(row) >= width and not all(_is_word(cell) for cell in row if cell.strip())
        ),
        len(sheet.head),
    )


def _tabularity(sheet: Sheet) -> tuple[bool, int, int]:
    """The right separator gives most rows, the header among them, one width above 1."""
    widths = [len(row) for row in sheet.head if any(row)]
    width = max(widths, key=lambda width: (widths.count(width), width), default=0)
    alike = widths.count(width)
    return width > 1 and 2 * alike > len(widths), alike, width


def _spellings(name: str, spec: Spec) -> list[set[str]]:
    """Its own name; then its aliases, and any of them with the variable's unit in brackets."""
    variable = spec.variables.get(name)
    names = [name, *(variable.aliases if variable else [])]
    unit = variable.unit if variable else None
    with_unit = [f"{n}{a}{unit}{b}" for n in names for a, b in ("()", "[]") if unit]
    return [{loose_name(name)}, set(map(loose_name, [*names, *with_unit]))]


def _matches(row: list[str], spellings: dict[str, list[set[str]]]) -> dict[str, list[int]]:
    """Where each column might be. A closer spelling takes its place first."""
    matches: dict[str, list[int]] = {}
    free: dict[str, list[int]] = {}
    for position, cell in enumerate(row):
        if (name := cell if cell in spellings else cell.strip()) in spellings:
            matches.setdefault(name, []).append(position)
        elif name:
            free.setdefault(loose_name(name[:500]), []).append(position)
    for closeness in range(2):
        for name, forms in spellings.items():
            if name not in matches and (shared := forms[closeness] & free.keys()):
                matches[name] = sorted(place for form in shared for place in free.pop(form))
    return matches


def _missing(header: Header, names: list[str]) -> InvalidInput:
    check_width(len(header.names))
    others = [shorten(name) for name in header.names if name]
    more = (
        say(" It also lacks {names}.", names=", ".join(map(repr, names[1:10]))) if names[1:] else ""
    )
    garbled = header.sheet.encoding_is_guessed
    hint = say(" If the names look garbled, set 'read.encoding'.") if garbled else ""
    return InvalidInput(
        say(
            "The table has no column '{name}'. {hint}{more}{encoding}",
            name=names[0],
            hint=suggest(names[0], others),
            more=more,
            encoding=hint,
        ),
        code="missing_column",
        column=names[0],
    )
