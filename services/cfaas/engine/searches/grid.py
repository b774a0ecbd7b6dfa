"""A sweep's grid, checked against a model. Nothing here grows with the number of combinations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.changes import ChangeReader
from cfaas.engine.answer.estimate import PLOTTED_STEPS
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.varying import moving, varied
from cfaas.errors import InvalidInput, json_pointer
from cfaas.schemas.question import Change, Intervention
from cfaas.schemas.searches import GridValue
from cfaas_compute.arrays import Ints
from cfaas_compute.searches.batch import Member, Option
from cfaas_compute.searches.surface import FEWEST_KNOTS, Ruler, is_continuous

MOST_FIGURES = 100_000
"""Scenarios, with their groups and steps, in one reply."""
FEWEST_INTERPOLATED = 100
_NO_CHANGE = {"shift": 0.0, "scale": 1.0}


@dataclass(frozen=True, eq=False)
class Grid:
    """A place is a combination's position in the grid's order."""

    plan: ResolvedQuestion
    changes: dict[str, list[list[Change]]]
    options: dict[str, list[Option]]
    moved: ResolvedQuestion
    """With every lever of the grid changed."""

    @classmethod
    def read(cls, plan: ResolvedQuestion, grid: Mapping[str, Sequence[GridValue]]) -> "Grid":
        moved, reader = (
            moving(plan, grid, "/grid"),
            ChangeReader(plan.fitted, plan.question, plan.chosen),
        )
        if (figures := _figures_each(plan) * math.prod(map(len, grid.values()))) > MOST_FIGURES:
            raise InvalidInput(
                f"The reply would hold {figures:,} scenarios, groups and steps, and one holds"
                f" {MOST_FIGURES:,}. Use a smaller grid, fewer groups, or the 'delta' format.",
                code="too_many_figures",
                pointer="/grid",
            )
        changes = {lever: list(map(_long_form, values)) for lever, values in grid.items()}
        options = {
            lever: [
                tuple(reader.action(lever, c, json_pointer("grid", lever, at)) for c in listed)
                for at, listed in enumerate(values)
            ]
            for lever, values in changes.items()
        }
        return cls(plan, changes, options, moved)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.options.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def picks(self, places: Ints) -> list[list[int]]:
        """For each place, each lever's position in its own list."""
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]
        found: list[list[int]] = (places[:, None] // strides % self.shape).tolist()
        return found

    def members(self, places: Ints) -> list[Member]:
        options = list(self.options.values())
        return [tuple(map(list.__getitem__, options, pick)) for pick in self.picks(places)]

    def intervention(self, place: int) -> Intervention:
        (pick,) = self.picks(np.array([place]))
        return {
            lever: self.changes[lever][at] for lever, at in zip(self.changes, pick, strict=True)
        }

    def question(self, place: int) -> ResolvedQuestion:
        return varied(self.plan, self.intervention(place))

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

    @cached_property
    def is_batched(self) -> bool:
        """Breakdowns, and changes on rows of their own, need each scenario's own sample."""
        plan, options = self.plan, (o for listed in self.options.values() for o in listed)
        if plan.groups or plan.question.output_format == "full":
            return False
        if plan.question.versus and self.moved.outcome_constraints:
            return False
        return all(action.on is plan.chosen for option in options for action in option)

    @cached_property
    def rulers(self) -> list[Ruler]:
        """Coarse along each lever whose changes are numbers of one kind."""
        factual, rulers = self.plan.fitted.factual, []
        knots = FEWEST_KNOTS + (2 if sum(size > 9 for size in self.shape) < 3 else 0)
        for lever, options in self.options.items():
            kinds = {action.kind for option in options for action in option}
            plain = len(kinds) == 1 and "formula" not in kinds and max(map(len, options)) == 1
            if plain and not factual.model.domains[lever].levels:
                amounts = np.array([option[0].amount for option in options])
                rulers.append(Ruler.coarse(amounts, knots, _NO_CHANGE.get(kinds.pop())))
            else:
                rulers.append(Ruler.whole(len(options)))
        return rulers

    @cached_property
    def smooth_rulers(self) -> list[Ruler] | None:
        """The axes to interpolate along, or None if every combination must be rolled out."""
        plan = self.plan
        if self.size < FEWEST_INTERPOLATED or plan.question.method == "exact":
            return None
        rulers = [
            ruler
            if is_continuous(plan.fitted.factual, lever, plan.outcome)
            else Ruler.whole(len(ruler.amounts))
            for lever, ruler in zip(self.options, self.rulers, strict=True)
        ]
        return rulers if self.is_batched and not all(r.is_whole for r in rulers) else None


def most_scenarios(plan: ResolvedQuestion) -> int:
    """That one reply can hold."""
    return MOST_FIGURES // _figures_each(plan)


def _figures_each(plan: ResolvedQuestion) -> int:
    steps = min(PLOTTED_STEPS, plan.measured.count) * (plan.question.output_format == "full")
    return 1 + steps + (plan.groups.grouping.size if plan.groups else 0)


def _long_form(value: GridValue) -> list[Change]:
    listed = value if isinstance(value, list) else [value]
    return [one if isinstance(one, Change) else Change(set=one) for one in listed]
