"""A question's `outlook` and `assume`, as actions on the future rows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.changes import ChangeReader
from cfaas.engine.privacy import require_large
from cfaas.errors import InvalidInput, json_pointer
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.scm.interventions import Action
from cfaas_compute.scm.selection import Selection
from cfaas_compute.timeseries.forecast import last_values


@dataclass(frozen=True, eq=False)
class AssumptionReader(ChangeReader):
    """An array of values for the future is [step, entity], and NaN where it says nothing."""

    def assumptions(self) -> tuple[Action, ...]:
        """The outlook's actions, and then those of `assume`, which override them."""
        assume, outlook = self.question.assume, self.question.outlook
        if self.chosen.span.stop <= self.fitted.frame.rows:
            for field in ["assume"] * bool(assume) + ["outlook"] * bool(outlook):
                detail = say(
                    "'{field}' is about the future. Give a 'horizon', or a later 'window'.",
                    field=field,
                )
                raise InvalidInput(detail, pointer=f"/{field}")
            return ()
        if isinstance(assume, list):
            given = [Action(n, "set", its, self._future) for n, its in self._table(assume).items()]
        else:
            given = [self._assumed(name, its) for name, its in sorted((assume or {}).items())]
        return (*self._outlook(given), *given)

    @cached_property
    def _future(self) -> Selection:
        return Selection(slice(self.fitted.frame.rows, self.fitted.factual.rows))

    @property
    def _shape(self) -> tuple[int, int]:
        entities = len(self.fitted.frame.continuing)
        return self._future.count // entities, entities

    def _outlook(self, given: list[Action]) -> list[Action]:
        fitted = self.fitted
        levers = [name for name in fitted.spec.named("lever") if name not in fitted.model.nodes]
        assert fitted.forecast is not None
        if self.question.outlook == "last":
            moving = (name for name in levers if fitted.forecast.sources[name] != "last")
            return [Action(name, "set", self._last(name), self._future) for name in moving]
        if self.question.outlook == "last_year":
            return [Action(n, "set", self._last_year(n, given), self._future) for n in levers]
        return []

    def _last(self, name: str) -> Floats:
        frame, factual = self.fitted.frame, self.fitted.factual
        last = last_values(factual.values[name], frame.known(name), factual.panel)
        return np.broadcast_to(last[frame.continuing], self._shape)

    def _last_year(self, name: str, given: list[Action]) -> Floats:
        frame, grid = self.fitted.frame, self.fitted.factual.panel
        assert frame.calendar is not None
        found = np.full(self._shape, np.nan)
        if frame.calendar.unit != "whole" and (earlier := frame.calendar.year_before()).max() >= 0:
            first = int(earlier[earlier >= 0].min())
            rows = grid.between(first, frame.calendar.past - 1)
            recorded = np.where(
                frame.known(name)[rows], self.fitted.factual.values[name][rows], np.nan
            )
            place = earlier - int(grid.step[rows.start])
            found[place >= 0] = grid.spread(recorded, rows, frame.continuing)[place[place >= 0]]
        asked = self.chosen.indices[self.chosen.indices >= frame.rows] - frame.rows
        for amount in (np.asarray(one.amount) for one in given if one.name == name):
            asked = asked[np.isnan(amount.ravel()[asked])] if amount.ndim == 2 else asked[:0]
        if lacking := int(np.isnan(found.ravel()[asked]).sum()):
            raise InvalidInput(
                say(
                    "'{name}' has no value a year before {count:,} of these rows. Give it in"
                    " 'assume', leave those rows out, or choose another 'outlook'.",
                    name=name,
                    count=lacking,
                ),
                pointer="/outlook",
            )
        return found

    def _check_assumable(self, name: str, pointer: str) -> None:
        self._check_changeable(name, pointer)
        if self.fitted.spec.variables[name].role == "outcome":
            raise InvalidInput(say("Only conditions and levers can be assumed."), pointer=pointer)

    def _assumed(self, name: str, given: Any) -> Action:
        """One value holds from the last row on. A list is of the question's own future steps."""
        pointer, past, span = json_pointer("assume", name), self.fitted.frame.rows, self.chosen.span
        self._check_assumable(name, pointer)
        if not isinstance(given, list):
            value = self._allowed(name, given, pointer)
            return Action(name, "set", value, Selection(slice(past, span.stop)))
        rows = Selection(slice(max(span.start, past), span.stop))
        if len(given) != (steps := rows.count // self._shape[1]):
            detail = say(
                "The horizon has {steps} steps, and '{name}' has {count} values.",
                steps=steps,
                name=name,
                count=len(given),
            )
            raise InvalidInput(detail, pointer=pointer)
        return Action(name, "set", np.array([self._allowed(name, v, pointer) for v in given]), rows)

    def _table(self, records: list[dict[str, Any]]) -> dict[str, Floats]:
        """A record with no time holds for every step, and one with no entity for every entity."""
        spec, shape = self.fitted.spec, self._shape
        found: dict[str, Floats] = defaultdict(lambda: np.full(shape, np.nan))
        steps_at, entities_of = cache(self._steps), cache(self._entities)
        for at, record in enumerate(records):
            given = {name: value for name, value in record.items() if value is not None}
            try:
                steps = steps_at(given.pop(str(spec.time_column), None))
                named = tuple((name, given.pop(name)) for name in spec.entities if name in given)
                entities = entities_of(named)
                for name, value in given.items():
                    self._check_assumable(name, "")
                    if not np.isnan(found[name][steps, entities]).all():
                        detail = say("An earlier row gives '{name}' for these too.", name=name)
                        raise InvalidInput(detail)
                    found[name][steps, entities] = self._allowed(name, value, "")
            except InvalidInput as error:
                pointer = json_pointer("assume", str(at))
                raise InvalidInput(error.detail, code=error.code, pointer=pointer) from None
        for values in found.values() if spec.privacy else ():
            rows = self._future.span.start + np.flatnonzero(~np.isnan(values))
            require_large(self.fitted.selector, rows, say("The rows that a change acts on cover"))
        return dict(sorted(found.items()))

    def _steps(self, moment: object) -> slice:
        calendar = self.fitted.frame.calendar
        assert calendar is not None
        if moment is None:
            return slice(None)
        first, last = calendar.steps_of(moment)
        if not calendar.past <= first <= last:
            raise InvalidInput(
                say(
                    "{moment} is not one of the future steps, which run from {first} to {last}.",
                    moment=moment,
                    first=calendar.label(calendar.times[calendar.past]),
                    last=calendar.label(calendar.times[-1]),
                )
            )
        return slice(first - calendar.past, last + 1 - calendar.past)

    def _entities(self, named: tuple[tuple[str, Any], ...]) -> Flags:
        past, values = self.fitted.frame.rows, self.fitted.factual.values
        chosen = np.ones(self._shape[1], bool)
        for name, level in named:
            chosen &= values[name][past : past + len(chosen)] == self.fitted.frame.code(name, level)
        if not chosen.any():
            raise InvalidInput(say("That entity has no future rows."), code="no_rows")
        return chosen
