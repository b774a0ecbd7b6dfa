"""A sweep's grid, checked against a model. Nothing here grows with the number of combinations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.breakdowns import PLOTTED_STEPS
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.varying import moving, with_actions
from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say
from cfaas.schemas.question import Change
from cfaas.schemas.searches import GridValue
from cfaas_compute.scm.interventions import Action

MOST_FIGURES = 100_000
"""Scenarios, with their groups and steps, in one reply."""

Option = tuple[Action, ...]
"""The changes to one lever."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A place is a combination's position in the grid's order."""

    plan: ResolvedQuestion
    changes: dict[str, list[list[Change]]]
    options: dict[str, list[Option]]

    @classmethod
    def read(cls, plan: ResolvedQuestion, grid: Mapping[str, Sequence[GridValue]]) -> "Grid":
        moving(plan, grid, "/grid")
        if (figures := _figures_each(plan) * math.prod(map(len, grid.values()))) > MOST_FIGURES:
            raise InvalidInput(
                say(
                    "The reply would hold {figures:,} scenarios, groups and steps, and one holds"
                    " {most_figures:,}. Use a smaller grid, fewer groups, or the 'delta' format.",
                    figures=figures,
                    most_figures=MOST_FIGURES,
                ),
                code="too_many_figures",
                pointer="/grid",
            )
        changes = {lever: list(map(_long_form, values)) for lever, values in grid.items()}
        options = {
            lever: [
                plan.reader.actions_on(lever, listed, json_pointer("grid", lever, at))
                for at, listed in enumerate(values)
            ]
            for lever, values in changes.items()
        }
        return cls(plan, changes, options)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.options.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def picks(self, place: int) -> list[int]:
        """Each lever's position in its own list."""
        return [int(at) for at in np.unravel_index(place, self.shape)]

    def question(self, place: int) -> ResolvedQuestion:
        picked = dict(zip(self.changes, self.picks(place), strict=True))
        changes = {lever: self.changes[lever][at] for lever, at in picked.items()}
        actions = [one for lever in sorted(picked) for one in self.options[lever][picked[lever]]]
        return with_actions(self.plan, changes, actions)

    @cached_property
    def interpreted(self) -> dict[str, list[Any]]:
        """Each change in its long form, with levels as the table spells them."""
        return {
            lever: [self._written(*pair) for pair in zip(listed, self.options[lever], strict=True)]
            for lever, listed in self.changes.items()
        }

    def _written(self, changes: list[Change], option: Option) -> Any:
        frame = self.plan.fitted.frame
        written = [change.model_dump(mode="json", exclude_none=True) for change in changes]
        for fields, action in zip(written, option, strict=True):
            if isinstance(action.amount, float) and frame.columns[action.name].levels:
                fields["set"] = frame.level(action.name, action.amount)
        return written[0] if len(written) == 1 else written


def most_scenarios(plan: ResolvedQuestion) -> int:
    """That one reply can hold."""
    return MOST_FIGURES // _figures_each(plan)


def _figures_each(plan: ResolvedQuestion) -> int:
    steps = min(PLOTTED_STEPS, plan.measured.count) * (plan.question.output_format == "full")
    groups = len(np.unique(plan.groups.grouping.codes(plan.measured.indices))) if plan.groups else 0
    return 1 + steps + groups


def _long_form(value: GridValue) -> list[Change]:
    listed = value if isinstance(value, list) else [value]
    return [one if isinstance(one, Change) else Change(set=one) for one in listed]
