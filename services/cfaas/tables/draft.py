"""A first spec for a table, so that nobody starts from an empty page."""

import re
from collections.abc import Iterable, Iterator
from itertools import combinations, islice

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import MAX_VARIABLES, Kind, ReadSettings, Role, Spec, Variable
from cfaas.schemas.time_parts import COMBINATIONS, Part, part_named
from cfaas.tables.cells import Cells, fold
from cfaas.tables.files import open_sheets, refusing_damage
from cfaas.tables.header import Header, guess_header
from cfaas.tables.levels import yes_or_no
from cfaas.tables.numbers import looks_numeric
from cfaas.tables.reader import load_columns, records_of
from cfaas.tables.time_parts import evident_part, read_time_parts
from cfaas.tables.times import TIME_WORDS, read_times

_OUTCOME = (
    r"\b(sales|revenue|profit|units|sold|demand|orders|conversions?|churn(ed)?|visits?|output"
    r"|power|rentals|volume|quantity|qty|signups|outcome|y)\b|销量|销售|利润|营收|订单|产量|发电量"
)
_LEVER = (
    r"\b(price|discount|promo\w*|spend|budget|ads?|campaign|coupon|treat\w*|dose|display|email"
    r"|tv|radio|search|social|tilt|status|setting)\b|价格|单价|售价|折扣|促销|预算|广告|投放|陈列"
)
_OUTSIDE = r"\b(rival|competitor|neighbou?r|market)\b|竞品|对手"
_IDENTIFIER = r"\b(id|no|code|sku|key|uuid|index|unnamed)\b|编号|序号|代码"
_ENTITY = r"\b(store|shop|site|branch|state|region|product|customer|plant|unit)\b|门店|地区|产品"
_STEP = (
    r"^(year|yr|week|month|day|period|step|t|time|date|timestamp|年|年份|年度|周|月份|日期|时间)$"
)
_MOST_LEVELS = 50  # Text with more is taken for a label.
_MAX_NAME = 200


def draft_spec(data: bytes, content_type: str | None = None) -> Spec:
    """A spec that names the file's columns. Every role in it is a guess, and is marked as one.

    What the file leaves ambiguous stays so: the upload names the `read` setting that settles it.
    """
    with refusing_damage():
        header = guess_header(open_sheets(data, ReadSettings()))
        named = [item for item in header.positions.items() if len(item[0]) <= _MAX_NAME]
        header = Header(header.sheet, header.row, dict(named[:MAX_VARIABLES]))
        loaded = load_columns(header)
    flat = {n: p for n, p in header.positions.items() if not loaded[p].values.dtype.is_nested()}
    if not flat:
        raise _no_outcome()
    header = Header(header.sheet, header.row, flat)
    columns, _, _ = records_of(loaded, header, None, [])
    columns = {name: cells for name, cells in columns.items() if cells.values.count()}
    kinds = {name: _kind(cells) for name, cells in columns.items()}
    time, entities = _keys(columns, kinds)
    roles = {
        name: _role(columns[name], kind, [columns[entity] for entity in entities])
        for name, kind in kinds.items()
        if name not in (*time, *entities)
    }
    if "outcome" not in roles.values():
        roles[_likeliest_outcome(roles, kinds)] = "outcome"
    variables = {
        name: Variable(role=role, kind=None if role == "label" else kinds[name], guessed=True)
        for name, role in roles.items()
    }
    return Spec(time=_listed(time), entity=_listed(entities), variables=variables)


def _listed(names: list[str]) -> str | list[str] | None:
    return names[0] if len(names) == 1 else names or None


def _says(name: str, pattern: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name)
    return re.search(pattern, fold(words)) is not None


def _kind(cells: Cells) -> Kind:
    if yes_or_no(cells) is not None:
        return "binary"
    distinct = cells.values.drop_nulls().unique()
    if looks_numeric(cells):
        flags = set(distinct.head(3).cast(pl.Float64, strict=False)) == {0, 1}
        return "binary" if flags else "number"
    return "category"


def _is_time(cells: Cells, kind: Kind) -> bool:
    if kind == "binary":
        return False
    try:
        times = read_times(cells.filter(cells.values.is_not_null()), ReadSettings(), None, [])
    except InvalidInput as refusal:
        return refusal.code == "ambiguous_table"
    written_as_dates = times.dtype.is_temporal() and not cells.values.dtype.is_numeric()
    return _says(cells.name, _STEP) or (written_as_dates and not _says(cells.name, _IDENTIFIER))


def _keys(columns: dict[str, Cells], kinds: dict[str, Kind]) -> tuple[list[str], list[str]]:
    """The time's columns, and the fewest others that with them tell every row from the rest."""
    times = [name for name, cells in columns.items() if _is_time(cells, kinds[name])]
    times.sort(key=lambda name: (kinds[name] == "number", -columns[name].values.n_unique()))

    def keyed(candidates: Iterable[list[str]]) -> Iterator[tuple[list[str], list[str]]]:
        for time in candidates:
            others = [name for name in columns if name not in (*times, *time)]
            if (entities := _entities(columns, kinds, time, others)) is not None:
                yield time, entities

    def rank(keys: tuple[list[str], list[str]]) -> tuple[int, bool, int]:
        time, entities = keys
        # A month's number may tell this file's rows apart, but not next year's.
        is_bare = len(time) == 1 and kinds[time[0]] == "number" and part_named(time[0]) is not None
        return len(entities), is_bare, len(time)

    found = [*islice(keyed([name] for name in times[:3]), 1), *keyed(_split_times(columns))]
    return min(found, key=rank, default=([], []))


def _entities(
    columns: dict[str, Cells], kinds: dict[str, Kind], time: list[str], others: list[str]
) -> list[str] | None:
    present = columns[time[0]].values.is_not_null()
    names = [
        name
        for name in others
        if (kinds[name] == "category" or _says(name, f"{_IDENTIFIER}|{_ENTITY}"))
        and 2 * columns[name].values.n_unique() <= present.len()
        and not columns[name].values.filter(present).has_nulls()
    ]
    names.sort(key=lambda name: not _says(name, f"{_IDENTIFIER}|{_ENTITY}"))
    for size in range(4):
        for entities in combinations(names[:6], size):
            keys = {str(i): columns[n].values for i, n in enumerate([*time, *entities])}
            if not pl.DataFrame(keys).filter(present).is_duplicated().any():
                return list(entities)
    return None


def _split_times(columns: dict[str, Cells]) -> Iterator[list[str]]:
    """The sets of columns that read as the parts of a time."""
    named: dict[Part | None, str] = {}
    for name, cells in columns.items():
        # A large number is a date only under a date's name, and "hours worked" is a measurement.
        shown = evident_part(cells) if _says(name, TIME_WORDS) or not looks_numeric(cells) else None
        named.setdefault(shown or (part_named(name) if len(name.split()) == 1 else None), name)
    for combination in COMBINATIONS:
        if named.keys() >= set(combination):
            parts = {named[part]: columns[named[part]] for part in combination}
            try:
                read_time_parts(parts, ReadSettings(), [])
            except InvalidInput as refusal:
                if refusal.code != "ambiguous_table":
                    continue
            yield list(parts)


def _describes_entity(cells: Cells, entities: list[Cells]) -> bool:
    frame = pl.DataFrame({str(i): each.values for i, each in enumerate([cells, *entities])})
    return bool(entities) and frame.n_unique() == frame.drop("0").n_unique()


def _role(cells: Cells, kind: Kind, entities: list[Cells]) -> Role:
    levels = cells.values.drop_nulls().n_unique()
    if _says(cells.name, _IDENTIFIER) or (kind == "category" and levels > _MOST_LEVELS):
        return "label"
    if _says(cells.name, _OUTSIDE):
        return "condition"
    if _says(cells.name, _LEVER):
        return "lever"
    if kind == "category" and _describes_entity(cells, entities):
        return "label"
    return "outcome" if kind != "category" and _says(cells.name, _OUTCOME) else "condition"


def _likeliest_outcome(roles: dict[str, Role], kinds: dict[str, Kind]) -> str:
    """People put what they measure last."""
    names = [name for name in reversed(roles) if kinds[name] != "category"]
    if not names:
        raise _no_outcome()
    return min(names, key=lambda name: roles[name] != "condition")


def _no_outcome() -> InvalidInput:
    return InvalidInput(
        "No column holds numbers or yes and no, so none can be the outcome. Add what you measure.",
        code="no_outcome",
    )
