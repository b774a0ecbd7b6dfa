"""The stored rows that a `where` picks, by a question's rules but with no fitted model."""

import re
from typing import Any

import numpy as np
import polars as pl

from cfaas.engine.frame import Frame, read_frame
from cfaas.engine.selecting import Selector
from cfaas.errors import InvalidInput, json_pointer, suggest
from cfaas.messages import say
from cfaas.schemas.common import Comparison, Where
from cfaas.schemas.levels import EMAIL, Level, spelling, tidy_level
from cfaas.schemas.spec import Spec, Variable
from cfaas_compute.arrays import Flags


def matching_rows(spec: Spec, table: pl.DataFrame, where: Where) -> Flags:
    """A value that the table lacks matches no row, where a question would refuse it."""
    for name in sorted(where.keys() - set(table.columns)):
        detail = say(
            "'{name}' is not a column. {hint}", name=name, hint=suggest(name, table.columns)
        )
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
    variables = spec.variables
    if identifies and name in variables:  # As a number, a long id would be rounded.
        variables = {name: Variable(role="label", kind="category", levels=variables[name].levels)}
    alone = {"time": name if timed else None, "entity": None, "variables": variables}
    frame, grid, values = read_frame(spec.model_copy(update=alone), column.to_frame())
    if not (timed or isinstance(test, Comparison)):
        listed = test if isinstance(test, list) else [test]
        is_subject = bool(spec.privacy and name == spec.privacy.subject)
        test = [level for value in listed for level in _stored_as(frame, name, value, is_subject)]
    chosen = Selector(frame, grid, values).select(slice(0, len(column)), {name: test})
    passed[column.alias("").arg_sort().to_numpy()[chosen.indices]] = (
        True  # A frame's rows are sorted.
    )
    return passed


def _stored_as(frame: Frame, name: str, value: object, is_subject: bool) -> list[Level]:
    """The levels that hold a value's rows: its own, or the one that an upload merged it into."""
    if re.match(EMAIL, address := spelling(value).casefold()):
        return [one for one in frame.columns[name].levels if str(one).casefold() == address]
    try:
        level = frame.level(name, frame.code(name, value))
    except InvalidInput as refusal:
        if refusal.code != "unknown_level":
            raise
        return []
    # An upload merges no subjects, so another spelling is another subject.
    is_other = is_subject and isinstance(level, str) and level != tidy_level(spelling(value))
    return [] if is_other else [level]
