"""Empty cells in a lever may be lost values, or times when nothing was done. Only a user knows."""

import polars as pl

from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say
from cfaas.schemas.levels import NOTHING, level_key, spelling
from cfaas.schemas.spec import UNKNOWN, Variable
from cfaas.tables import words
from cfaas.tables.cells import Cells

_STRAY_SHARE = 0.1  # Fewer gaps than this, in numbers of no known kind, are lost values.


def check_blanks(name: str, values: pl.Series, variable: Variable) -> None:
    """Ask for `blank` where it could decide the answer, and check one that is given."""
    fill = variable.fill
    is_word = isinstance(fill, str) and level_key(fill) not in NOTHING
    if is_word and values.dtype.is_numeric() and variable.kind in (None, "number"):
        raise InvalidInput(
            say(
                "'{name}' holds numbers, so its 'blank' must be a number or '{unknown}'.",
                name=name,
                unknown=UNKNOWN,
            ),
            pointer=json_pointer("variables", name, "blank"),
        )
    if variable.blank is None and values.has_nulls() and _may_mean_none(name, values, variable):
        none = "0" if values.dtype.is_numeric() else "none"
        raise InvalidInput(
            say(
                "Column '{name}' is empty on {count:,} of {rows:,} rows and never says {none}, so"
                " an empty cell may mean that. If it does, give the variable 'blank: {none}'. If"
                " the values were lost, give it 'blank: {unknown}'.",
                name=name,
                count=values.null_count(),
                rows=values.len(),
                none=none,
                unknown=UNKNOWN,
            ),
            code="ambiguous_table",
            column=name,
            setting=f"variables.{name}.blank",
        )


def refuse_codes(cells: Cells, is_code: pl.Series, variable: Variable) -> None:
    """A stored table has one kind of gap, so a code for a lost value would become the `blank`."""
    if variable.fill is not None:
        cells.refuse(
            is_code,
            say(
                "marks a lost value, but this column's gaps stand for {fill!r}. Write that in its"
                " empty cells, and remove the variable's 'blank'.",
                fill=variable.fill,
            ),
        )


def _may_mean_none(name: str, values: pl.Series, variable: Variable) -> bool:
    if variable.role == "label":
        return False
    levels = values.drop_nulls().unique()
    if levels.dtype.is_numeric():
        if not (levels > 0).all() or (variable.min or 0) > 0:
            return False
        is_ticked, is_amount = levels.to_list() == [1], variable.kind in (None, "number")
    elif any(level_key(spelling(level)) in NOTHING for level in levels):
        return False
    else:
        is_ticked, is_amount = levels.len() == 1, False
    if variable.role != "lever":
        # Only the rows where it happened are marked.
        return is_ticked and values.count() > 1
    names = " ".join([name, *variable.aliases])
    if not is_amount or is_ticked or words.says(names, f"{words.SPEND}|{words.OFFER}"):
        return True
    return not words.says(names, words.SETTING) and values.null_count() >= _STRAY_SHARE * len(
        values
    )
