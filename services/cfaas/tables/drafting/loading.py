"""A file's columns with no spec to name them, in a long table whichever way the file runs."""

from dataclasses import dataclass, replace
from functools import partial

from cfaas.messages import say
from cfaas.schemas.spec import MAX_VARIABLES, ReadSettings, Spec, Variable
from cfaas.tables import words
from cfaas.tables.cells import Cells, loose_name, shorten, tidied
from cfaas.tables.drafting.column import Column, is_fixed_within
from cfaas.tables.drafting.roles import no_outcome
from cfaas.tables.files import open_sheets, refusing_damage
from cfaas.tables.header import Header, guess_header
from cfaas.tables.levels import as_text
from cfaas.tables.reader import load_columns, records_of
from cfaas.tables.sheets import unreadable
from cfaas.tables.wide import NO_PERIODS, lengthened

_MAX_NAME = 200


@dataclass(frozen=True)
class Loaded:
    columns: list[Column]
    settings: ReadSettings
    sheets: list[str]
    notes: list[str]
    periods: str | None = None
    """The column that a wide table's headers have become."""


def load(data: bytes, settings: ReadSettings) -> Loaded:
    with refusing_damage():
        whole = guess_header(open_sheets(data, settings), settings)
        named = [item for item in whole.positions.items() if len(item[0]) <= _MAX_NAME]
        header = replace(whole, positions=dict(named[:MAX_VARIABLES]))
        loaded = load_columns(header)
    if settings.wide and not header.periods:
        raise unreadable(NO_PERIODS)
    flat = {n: at for n, at in header.positions.items() if not loaded[at].values.dtype.is_nested()}
    if not (flat or header.periods):
        raise no_outcome()
    header = replace(header, positions=flat)
    found, _, notes = records_of(loaded, header, None, partial(tidied, missing=settings.missing))
    columns = [Column(cells) for name in flat if (cells := found.pop(name)).values.count()]
    if unused := [name for name in whole.positions if name not in [c.name for c in columns]]:
        shown = ", ".join(f"'{shorten(name)}'" for name in unused[:10])
        notes.append(say("Left out as empty, nested, or past a limit: {shown}.", shown=shown))
    sheet = header.sheet
    if len(sheet.workbook) > 1:
        notes.insert(
            0, say("This is the sheet '{name}'. For another, give 'sheet'.", name=sheet.name)
        )
    if header.row and not settings.header_row:
        notes.append(
            say(
                "Row {row} is taken for the header. If it is not, give 'header_row'.",
                row=header.row + 1,
            )
        )
    result = Loaded(columns, settings, list(sheet.workbook), notes)
    return _as_long(result, list(found.values()), header) if header.periods else result


def _as_long(wide: Loaded, periods: list[Cells], header: Header) -> Loaded:
    """Numbers beside the periods, such as their total, belong to no period and are left out."""
    names = [c for c in wide.columns if c.kind == "category" or c.is_id or c.says(words.STEP)]
    naming = next((c for c in names if _names_variables(c, wide.settings)), None)
    time = _unused(_period_name(periods[0].name, header), names)
    if naming is None:
        measures = [_unused("value", names)]
    else:
        spelled = as_text(naming.merged).drop_nulls().unique(maintain_order=True)
        names = [c for c in names if not is_fixed_within(c, [naming])]
        taken = {time, *(column.name for column in [naming, *names])}
        measures = [one for one in spelled if len(one) <= _MAX_NAME and one not in taken]
        measures = measures[: MAX_VARIABLES - len(names)]
    if not measures:
        raise no_outcome()
    settings = wide.settings.model_copy(
        update={"wide": True} | ({"variable_column": naming.name} if naming else {})
    )
    variables = {column.name: Variable(role="label") for column in names}
    variables |= dict.fromkeys(measures, Variable(role="outcome"))
    spec = Spec(time=time, variables=variables, read=settings)
    beside = {column.name: column.cells for column in [*names, *filter(None, [naming])]}
    long, notes = lengthened(beside, periods, spec)
    if left := [c.name for c in wide.columns if c.name not in beside]:
        notes.append(
            say(
                "Left out, as they belong to no period: {names}.",
                names=", ".join(map(repr, left[:10])),
            )
        )
    columns = [Column(cells) for cells in long.values() if cells.values.count()]
    return Loaded(columns, settings, wide.sheets, [*wide.notes, *notes], time)


def _names_variables(column: Column, settings: ReadSettings) -> bool:
    if settings.variable_column:
        return loose_name(column.name) == loose_name(settings.variable_column)
    if column.kind != "category" or column.is_id:
        return False
    measures = "|".join(
        [words.LEVER, words.OUTCOME, words.PERHAPS_OUTCOME, words.COST, *words.FUNNEL]
    )
    levels = as_text(column.merged).drop_nulls().unique().head(MAX_VARIABLES)
    return column.says(words.VARIABLE) or 2 * sum(words.says(n, measures) for n in levels) > len(
        levels
    )


def _period_name(first: str, header: Header) -> str:
    if not first.isdigit():
        return "period"
    if len(first) == len("2024"):
        return "year"
    label = header.sheet.head[header.row][min(header.periods)].strip().casefold()
    return "month" if label.endswith("月") or label.isalpha() else "period"


def _unused(name: str, columns: list[Column]) -> str:
    taken = {loose_name(column.name) for column in columns}
    return next(
        one for count in range(len(taken) + 1) if loose_name(one := name + "'" * count) not in taken
    )
