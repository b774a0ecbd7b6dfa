"""A file of rows to be scored. It needs only some of a spec's columns, and keeps its order."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from cfaas.errors import InvalidInput
from cfaas.schemas.spec import Spec, Variable
from cfaas.tables.columns import tidied_under, typed_table
from cfaas.tables.files import open_sheets, refusing_damage
from cfaas.tables.header import find_header
from cfaas.tables.limits import check_quota
from cfaas.tables.reader import load_columns, records_of

_PLACE = " " * 201
"""No column has so long a name."""


@dataclass(frozen=True, slots=True)
class RowsReader:
    """It gives the rows, and notes on any that were no records."""

    spec: Spec
    numbers: list[str]
    levels: list[str]
    keys: list[str]
    """Their cells are kept as they are written."""
    names: list[str]
    """Keys that the file need not have."""
    max_rows: int

    def __call__(self, data: bytes) -> tuple[pl.DataFrame, list[str]]:
        causes = [*self.numbers, *self.levels]
        with refusing_damage():
            sheets = open_sheets(data, self._of([]).read, self.max_rows)
            try:
                header = find_header(sheets, spec := self._of([*causes, *self.keys, *self.names]))
            except InvalidInput:
                header = find_header(sheets, spec := self._of([*causes, *self.keys]))
            loaded = load_columns(header)
        columns, _, notes = records_of(loaded, header, None, partial(tidied_under, spec=spec))
        check_quota(height := len(columns[spec.columns[0]].values), self.max_rows)
        kept = [its.values.alias(name) for name, its in columns.items() if name not in causes]
        if not causes:
            return pl.DataFrame(kept), notes
        like = pl.Schema(dict.fromkeys(self.numbers, pl.Float64()))
        kept.append(pl.int_range(height, eager=True).alias(_PLACE))
        table = typed_table(columns, self._of(causes), header.sheet.decimal, like, kept)
        return table.sort(_PLACE).drop(_PLACE), notes

    def _of(self, names: list[str]) -> Spec:
        """A label may hold any level, as a new row may."""
        variables = {}
        for name in names:
            its = self.spec.variables.get(name, Variable(role="label"))
            role = (
                {"role": "condition", "kind": "number"}
                if name in self.numbers
                else {"role": "label"}
            )
            variables[name] = Variable.model_validate(
                role | {"aliases": its.aliases, "unit": its.unit}
            )
        read = self.spec.read.model_copy(
            update={"wide": False, "variable_column": None, "sheet": None, "header_row": None}
        )
        return Spec.model_construct(variables=variables, read=read)
