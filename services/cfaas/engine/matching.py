"""The stored rows that a `where` picks, by a question's rules but with no fitted model."""

from typing import Any

import numpy as np
import polars as pl

from cfaas.engine.frame import Frame, read_frame
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.schemas.common import Comparison, Where
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Flags


def matching_rows(spec: Spec, table: pl.DataFrame, where: Where) -> Flags:
    """A value that the table lacks matches no row, where a question would refuse it."""
    for name in sorted(where.keys() - set(table.columns)):
        detail = f"'{name}' is not a column. {suggest(name, table.columns)}"
        raise InvalidInput(detail, code="unknown_variable", pointer=json_pointer("where", name))
    matched = np.ones(table.height, bool)
    for name, test in where.items():
        matched &= _passing(spec, table[name], test)
    return matched


def _passing(spec: Spec, column: pl.Series, test: Any) -> Flags:
    name, passed = column.name, np.zeros(len(column), bool)
    if not column.count():
        return passed
    identifies = name in spec.entities or bool(spec.privacy and name == spec.privacy.subject)
    is_date = name in spec.time_parts and column.dtype.is_temporal()
    timed = is_date or (name == spec.time_column and column.dtype != pl.String)
    # As a variable, a long id would be rounded to a float.
    variables = {} if identifies and not timed else spec.variables
    alone = {"time": name if timed else None, "entity": None, "variables": variables}
    frame, grid, values = read_frame(spec.model_copy(update=alone), column.to_frame())
    if not (timed or isinstance(test, Comparison)):
        listed = test if isinstance(test, list) else [test]
        test = [value for value in listed if _holds(frame, name, value, exactly=identifies)]
    chosen = Selector(frame, grid, values).select(slice(0, len(column)), {name: test})
    passed[column.arg_sort().to_numpy()[chosen.indices]] = True  # A frame's rows are sorted.
    return passed


def _holds(frame: Frame, name: str, value: object, *, exactly: bool) -> bool:
    """Two ids that differ only in their letter case are two subjects."""
    try:
        level = frame.level(name, frame.code(name, value))
    except InvalidInput as refusal:
        if refusal.code != "unknown_level":
            raise
        return False
    return not (exactly and isinstance(level, str)) or level == str(value).strip()
