"""Rows in groups that are known by their keys, so that each group can have its own change."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput
from cfaas.messages import say, template
from cfaas.schemas.question import Question
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.interventions import PerRow
from cfaas_compute.scm.selection import Selection

NOT_A_SCORE = template(
    "Each value of '{name}' is one row, whose figure follows its recorded outcome. It is no score,"
    " so do not rank by it. POST /v1/effects gives each row's expected effect."
)

_distinct: WeakKeyDictionary[Fitted, dict[str, bool]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class KeyedRows:
    fitted: Fitted
    rows: Ints
    codes: Ints
    """[rows]: each one's place among the `keys`."""
    keys: list[dict[str, Any]]

    @classmethod
    def of(
        cls, fitted: Fitted, on: Selection, columns: list[str], every: str | None
    ) -> "KeyedRows":
        groups = fitted.selector.groups(on, columns, every)
        require_large(fitted.selector, on.indices, say("A group covers"), groups.grouping)
        present, codes = np.unique(groups.grouping.codes(on.indices), return_inverse=True)
        return cls(fitted, on.indices, codes, list(map(groups.key, present.tolist())))

    def place(self, key: Mapping[str, Any], pointer: str) -> int:
        if (found := self._places.get(self._coded(key, pointer))) is None:
            raise InvalidInput(say("No rows have this key."), code="no_rows", pointer=pointer)
        return found

    def per_row(self, amounts: Floats) -> PerRow:
        """From an amount for each group."""
        values = np.full(self.fitted.factual.rows, np.nan)
        values[self.rows] = amounts[self.codes]
        return PerRow(values)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {self._coded(key, None): at for at, key in enumerate(self.keys)}

    def _coded(self, key: Mapping[str, Any], pointer: str | None) -> Hashable:
        frame = self.fitted.frame
        return frozenset(
            (
                name,
                its if its is None or name not in frame.columns else frame.code(name, its, pointer),
            )
            for name, its in key.items()
        )


def names_each_row(fitted: Fitted, column: str) -> bool:
    """Whether it is a label or an entity, and no two rows share a value of it."""
    known, frame, spec = _distinct.setdefault(fitted, {}), fitted.frame, fitted.spec
    is_name = column in (*spec.labels, *spec.entities) and column not in spec.time_parts
    if is_name and column not in known:
        count = len(frame.columns[column].levels)
        count = count or len(np.unique(fitted.factual.values[column][: frame.rows]))
        known[column] = count == frame.rows
    return is_name and known[column]


def shows_rows(fitted: Fitted, asked: Question) -> bool:
    """Whether its reply has a part for each row."""
    columns = [*(asked.group_by or ()), *(getattr(asked, "per", None) or ())]
    return any(names_each_row(fitted, name) for name in columns)
