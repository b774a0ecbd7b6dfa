"""Gives each of a spec's columns its type, and the rows their order."""

from collections.abc import Sequence

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.levels import needs_positive, positive_level
from cfaas.schemas.spec import Spec, Variable
from cfaas.tables.blanks import check_blanks, refuse_codes
from cfaas.tables.cells import Cells, blank, shorten, tidied
from cfaas.tables.levels import as_codes, merged, read_levels, without_no_value, yes_or_no
from cfaas.tables.limits import MAX_LEVELS
from cfaas.tables.numbers import DecimalMarks, looks_numeric, read_numbers, sample
from cfaas.tables.sheets import values_of
from cfaas.tables.time_parts import read_time_parts
from cfaas.tables.times import read_times

_LABEL = Variable(role="label")


def typed_table(
    columns: dict[str, Cells],
    spec: Spec,
    assumed_mark: str | None,
    like: pl.Schema | None,
    carried: Sequence[pl.Series] = (),
) -> pl.DataFrame:
    """`like` is the schema of stored rows that these are, or will join.

    The `carried` columns are no part of the spec, and only keep to their rows.

    `columns` are tidied, and are taken out as they are read so that their text can be freed.
    """
    measures = [sample(cells) for name, cells in columns.items() if may_be_number(name, spec)]
    marks = DecimalMarks(spec.read.decimal, assumed_mark, measures)
    stored, first = like or pl.Schema(), columns[spec.columns[0]].holding(pl.Series())
    entity_cells = [columns[name] for name in spec.entities]
    typed = {
        name: _read_column(columns.pop(name), spec, marks, stored.get(name))
        for name in spec.columns
        if name != spec.time_column and name not in spec.time_parts
    }
    if (time := spec.time_column) is None:
        return pl.DataFrame([*(s.alias(n) for n, s in typed.items()), *carried])[_settled(typed)]
    entities = [typed[name] for name in spec.entities]
    if spec.time_parts:
        parts = {name: columns[name] for name in spec.time_parts}
        spelled, typed[time] = read_time_parts(parts, spec.read, entities)
        typed |= spelled
    else:
        typed[time] = read_times(columns[time], spec.read, stored.get(time), entities)
    for cells in entity_cells if has_keys(spec) else []:
        if typed[cells.name].dtype == pl.String and not _is_subject(cells.name, spec):
            rest = keys_of(pl.DataFrame(typed), spec).drop(str(spec.entities.index(cells.name)))
            known = spec.variables.get(cells.name, _LABEL).levels
            typed[cells.name] = merged(cells.holding(typed[cells.name]), known, rest)
    table = pl.DataFrame([*(typed[name].alias(name) for name in spec.table_columns), *carried])
    if spec.transactions:
        table = table[_settled(typed)]
    return _in_time_order(table, spec, first)


def tidied_under(cells: Cells, spec: Spec) -> Cells:
    codes = [code for code in spec.read.missing if any(map(str.isdigit, code))]
    if codes and cells.is_text:
        is_code = cells.values.str.strip_chars().is_in(codes)
        refuse_codes(cells, is_code, spec.variables.get(cells.name, _LABEL))
    return tidied(cells, spec.read.missing)


def check_meanings(table: pl.DataFrame, spec: Spec) -> None:
    """Refuse a whole table whose empty cells, or whose two words, have two readings."""
    for name in spec.columns:
        if (variable := spec.variables.get(name)) is None:
            continue
        check_blanks(name, values := values_of(table, name), variable)
        is_worded = variable.role == "outcome" and values.dtype == pl.String
        if variable.positive is None and not is_worded:
            continue
        levels = values.drop_nulls().unique().sort().head(3).to_list()
        if len(levels) == 2 and positive_level(name, levels, variable.positive) is None:
            raise needs_positive(name, levels)


def may_be_number(name: str, spec: Spec) -> bool:
    """Whether the column is a measurement if it holds numbers, rather than a set of codes."""
    variable = spec.variables.get(name, _LABEL)
    if name in (spec.time_column, *spec.time_parts, *spec.entities) or _is_binary(variable):
        return False
    return variable.kind == "number" or (variable.kind is None and variable.role != "label")


def keys_of(table: pl.DataFrame, spec: Spec) -> pl.DataFrame:
    """Each row's entity and time, under names that Polars cannot take for patterns."""
    names = [*spec.entities, *([spec.time_column] if spec.time_column else [])]
    return pl.DataFrame({str(index): table.get_column(name) for index, name in enumerate(names)})


def has_keys(spec: Spec) -> bool:
    return spec.time is not None and not spec.transactions


def _is_subject(name: str, spec: Spec) -> bool:
    return spec.privacy is not None and name == spec.privacy.subject


def _is_binary(variable: Variable) -> bool:
    return variable.kind == "binary" or variable.positive is not None


def _read_column(
    cells: Cells, spec: Spec, marks: DecimalMarks, like: pl.DataType | None
) -> pl.Series:
    variable = spec.variables.get(cells.name, _LABEL)
    is_subject, is_entity = _is_subject(cells.name, spec), cells.name in spec.entities
    if cells.values.count() == 0 and not is_entity:
        values = cells.values.cast(pl.Float64 if may_be_number(cells.name, spec) else pl.String)
    elif not (is_entity or is_subject) and (truth := _truth(cells, variable, like)) is not None:
        values = truth
    elif may_be_number(cells.name, spec) and _is_number(cells, variable, like):
        values = read_numbers(cells, marks, variable)
    else:
        # An entity's spellings are merged once its times are known.
        merge = not (is_subject or (is_entity and has_keys(spec)))
        values = _read_names(cells, variable, marks, like, merge=merge)
    if values.dtype.is_numeric() and spec.read.missing:
        codes = pl.Series(spec.read.missing).cast(pl.Float64, strict=False).drop_nulls()
        refuse_codes(cells, is_code := values.cast(pl.Float64).is_in(codes.to_list()), variable)
        values = blank(values, is_code)
    if is_entity:
        cells.refuse(values.is_null(), say("must name an entity. Fill it in, or remove the row."))
    elif variable.role != "label":
        if like is None and values.count() == 0:
            raise InvalidInput(
                say(
                    "Column '{name}' has no values. Fill it, or take it out of the spec.",
                    name=cells.name,
                ),
                code="empty_column",
                column=cells.name,
            )
        if values.dtype != pl.Float64 or not may_be_number(cells.name, spec):
            _check_levels(cells, values, variable)
    return values


def _truth(cells: Cells, variable: Variable, like: pl.DataType | None) -> pl.Series | None:
    # Stored text keeps its spellings, to which `append_rows` matches the new rows'.
    if like == pl.String and cells.is_text and variable.kind != "number":
        return None
    truth = yes_or_no(cells)
    if truth is not None and variable.kind == "number":
        return (truth == "yes").cast(pl.Float64)
    return truth


def _is_number(cells: Cells, variable: Variable, like: pl.DataType | None) -> bool:
    if variable.kind == "number" or variable.min is not None or variable.max is not None:
        return True
    if like is not None:
        return like.is_numeric()
    if looks_numeric(cells):
        return not (variable.levels and cells.is_text and cells.values.str.contains(r"\pL").any())
    if variable.role == "outcome":
        return without_no_value(cells.values).drop_nulls().n_unique() > 2
    return variable.unit is not None and not variable.levels


def _read_names(
    cells: Cells, variable: Variable, marks: DecimalMarks, like: pl.DataType | None, *, merge: bool
) -> pl.Series:
    if like != pl.String and not cells.is_text:
        return as_codes(cells.values, None)
    values = read_levels(cells, variable.levels, merge=merge)
    if _is_binary(variable) or variable.role == "outcome":
        values = without_no_value(values)
    if like == pl.String:
        return values
    return as_codes(values, marks.of_file if values.str.contains(",").any() else None)


def _check_levels(cells: Cells, values: pl.Series, variable: Variable) -> None:
    counts = values.drop_nulls().alias("level").value_counts()
    if counts.height > 2 and (_is_binary(variable) or variable.role == "outcome"):
        usual = counts.sort("count", "level", descending=[True, False])["level"].head(2).to_list()
        first, second = (shorten(str(level)) for level in usual)
        cells.refuse(
            ~values.is_in(usual),
            say(
                "is a third value, beside '{first}' and '{second}', and a binary has two. Mend it,"
                " list it in 'read.missing', or change the variable's 'kind'.",
                first=first,
                second=second,
            ),
        )
    if counts.height > MAX_LEVELS:
        raise InvalidInput(
            say(
                "Column '{name}' has {height:,} levels, and the limit is {max_levels:,}. Group"
                " them, or make it a label or the entity.",
                name=cells.name,
                height=counts.height,
                max_levels=MAX_LEVELS,
            ),
            code="too_many_levels",
            column=cells.name,
        )


def _in_time_order(table: pl.DataFrame, spec: Spec, times: Cells) -> pl.DataFrame:
    keys = keys_of(table, spec)
    ordered = keys.with_row_index().sort(keys.columns, maintain_order=True)
    same = pl.all_horizontal(pl.col(key) == pl.col(key).shift() for key in keys.columns)
    repeats = ordered.select(same).to_series().arg_true()
    if not (repeats.is_empty() or spec.transactions):
        first, second = ordered["index"].slice(repeats[0] - 1, 2)
        raise _repeated(table[first], spec, times.rows[first], times.rows[second])
    return table if ordered["index"].is_sorted() else table[ordered["index"]]


def _repeated(row: pl.DataFrame, spec: Spec, first: int, second: int) -> InvalidInput:
    keys = keys_of(row, spec)
    names = [*spec.entities, spec.time_column]
    shown = zip(names, keys.row(0), strict=True)
    which = say(" and ").join(f"{name} '{shorten(str(value))}'" for name, value in shown)
    clocks = keys.dtypes[-1] == pl.Datetime("us", None)
    hint = say(" If the clocks went back then, set 'read.timezone'.") if clocks else ""
    return InvalidInput(
        say(
            "Rows {first} and {second} are duplicates: both have {which}. Remove one, or add the"
            " column that tells them apart to 'entity'. If each row is an order or an event, set"
            " 'transactions: true'.{hint}",
            first=first,
            second=second,
            which=which,
            hint=hint,
        ),
        code="duplicate_rows",
        row=second,
        column=spec.columns[0],
    )


def _settled(columns: dict[str, pl.Series]) -> pl.Series:
    """An order by content, so that the file's own can change neither folds nor figures."""
    parts = {}
    for index, name in enumerate(sorted(columns)):
        values = columns[name].alias("")
        if values.dtype == pl.String:
            values = values.rank("dense") - 1  # So "no" and "yes" fall where 0 and 1 do.
        parts[str(index)] = values.cast(pl.Float64)
    return pl.DataFrame(parts).hash_rows().arg_sort()
