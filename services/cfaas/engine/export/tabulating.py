"""Nuisance terms as tables by step and by entity, worked out by the terms' own code."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from cfaas.engine.export.refusals import unexportable
from cfaas.engine.export.timeline import Timeline
from cfaas.engine.export.withholding import Withholder
from cfaas.engine.fitted import Fitted
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.export.portable import Lookup, Slot, Terms
from cfaas_compute.scm.terms import (
    CHUNK_ROWS,
    ENTITY,
    PERIOD,
    GroupEffects,
    GroupMeans,
    Harmonics,
    LinearTrend,
    LocalLevel,
    MissingIndicators,
    Nuisance,
    Term,
    by_unit,
)

MOST_CELLS = 4_000_000
"""Combinations of the entity columns' levels. Each takes four bytes in each table by entity."""
ONE: Floats = np.ones(1)


@dataclass(frozen=True, eq=False)
class Tabulator:
    fitted: Fitted
    timeline: Timeline
    withholder: Withholder
    entities: list[Slot]

    def terms(self, name: str, nuisance: Nuisance) -> Terms:
        """Past the table's end the calendar goes on, and trends stay where they were."""
        units, steps = np.arange(self.fitted.factual.panel.units + 1), self.timeline.steps
        sizes, effects = (
            by_unit(t, units) for t in (nuisance.entity_sizes, nuisance.entity_effects)
        )
        everyone = (units >= 0).tobytes()
        by_step, blank = {everyone: 0.0 * steps}, {}
        blank_lags: Floats = np.zeros(0)
        for term, coefficients in zip(nuisance.terms, nuisance.coefficients, strict=True):
            if isinstance(term, MissingIndicators):
                coefficients = self._blanks(name, term, coefficients)
                blank = dict(zip(term.causes, coefficients.tolist(), strict=False))
                blank_lags = coefficients[len(term.causes) :]
            elif isinstance(term, EventTerm):
                for touched, course in self._events(name, term, coefficients):
                    by_step[touched] = by_step.get(touched, 0) + course
            elif isinstance(term, GroupMeans | GroupEffects) and term.groups == ENTITY:
                effects = effects + sizes * (coefficients @ term.columns_for(units)(units))
            else:
                by_step[everyone] += self._in_time(name, term, coefficients)
        level = [(ONE, self._by_entity(name, self._with_usual(name, effects)))]
        for touched, course in by_step.items():
            if course.any():
                level.append((course, self._by_entity(name, sizes * np.frombuffer(touched, bool))))
        size = self._by_entity(name, sizes) if blank or len(blank_lags) else ONE
        fill = by_unit(nuisance.lag_fill, units) if len(nuisance.lag_coefficients) else ONE
        fill = self._by_entity(name, self._with_usual(name, fill))
        return Terms(tuple(level), size, blank, blank_lags, fill)

    def offsets(self, name: str, offsets: Floats) -> Lookup:
        """What a noise adds to its log spread on each row, taken apart into its groups' effects."""
        if not offsets.any():
            return ()
        panel, slots = self.fitted.factual.panel, self.timeline.history.calendar
        groups = [(codes[panel.step], int(codes.max()) + 1) for codes in slots.values()]
        groups.append((panel.unit, panel.units + 1))
        design = sparse.hstack([sparse.eye(size, format="csr")[codes] for codes, size in groups])
        solved = lsqr(design, offsets.astype(float), atol=1e-12, btol=1e-12)[0]
        if np.abs(design @ solved - offsets).max() > 1e-4:
            cause = say(
                "The spread of its noise follows the 'weight', or a category of many levels."
            )
            raise unexportable(name, cause)
        *by_slot, by_entity = np.split(solved, np.cumsum([size for _, size in groups])[:-1])
        by_entity[-1], course = by_entity[:-1].mean(), 0.0 * self.timeline.steps
        for group, effects in zip(slots, by_slot, strict=True):
            course += self._by_group(name, group, effects[slots[group]], effects.mean())
        by_entity = self._with_usual(name, by_entity).round(7)
        return (course, ONE), (ONE, self._by_entity(name, by_entity))

    def _in_time(self, name: str, term: Term, coefficients: Floats) -> Floats:
        steps, history = self.timeline.steps, self.timeline.history
        if isinstance(term, LinearTrend | LocalLevel):
            steps = np.minimum(steps, history.panel.step[-1])
        elif not isinstance(term, Harmonics | GroupMeans | GroupEffects):
            raise unexportable(
                name, say("It has a term for '{kind}' that has no table.", kind=term.kind)
            )
        columns = term.columns(self.timeline.at(steps))
        chunks = np.array_split(np.arange(len(steps)), len(steps) // CHUNK_ROWS + 1)
        found = np.concatenate([coefficients @ columns(rows) for rows in chunks])
        if isinstance(term, GroupMeans | GroupEffects):
            found = self._by_group(name, term.groups, found)
            # These may carry much of the trend. A period that is unlearned or withheld has 0.
            if term.groups == PERIOD and found.any():
                found[history.panel.step[-1] + 1 :] = found[found != 0][-1]
            return found
        if isinstance(term, LocalLevel) and self.withholder.is_private:
            return self._between_large_knots(name, term, coefficients, steps)
        return found

    def _by_group(self, name: str, group: str, course: Floats, other: float = 0.0) -> Floats:
        timeline = self.timeline
        codes = timeline.at(timeline.steps).groups(group)
        size = int(codes.max()) + 1
        small = self.withholder.are_small(name, timeline.history.groups(group), size)
        if small.any():
            self.withholder.note(name, say("times with few subjects"))
        return np.where(small[codes], other, course)

    def _between_large_knots(
        self, name: str, term: LocalLevel, coefficients: Floats, steps: Ints
    ) -> Floats:
        """The level at a knot is learned from the rows between its neighbours."""
        step, edges = self.timeline.history.panel.step, np.r_[-np.inf, term.knots, np.inf]
        near = ((step > a) & (step < b) for a, b in zip(edges, edges[2:], strict=False))
        if not (large := ~np.array([self.withholder.is_small(name, its) for its in near])).all():
            self.withholder.note(name, say("times with few subjects"))
        levels = np.r_[0, np.cumsum(coefficients)] - coefficients.sum() / 2
        if not large.any():
            return np.full(len(steps), np.interp(step, term.knots, levels).mean())
        return np.asarray(np.interp(steps, term.knots[large], levels[large]))

    def _events(
        self, name: str, term: EventTerm, coefficients: Floats
    ) -> list[tuple[bytes, Floats]]:
        """For each event, flags for the units that it touches, and its course."""
        panel, steps, found = self.timeline.history.panel, self.timeline.steps, []
        touched = np.column_stack([term.touched[:, term.series], term.touched.all(axis=1)])
        for shape, size, units in zip(term.shapes, coefficients / term.peaks, touched, strict=True):
            if self.withholder.is_small(name, shape.covers(panel.step) & units[panel.unit]):
                self.withholder.note(name, say("events that touched few subjects"))
                continue
            held = np.minimum(steps, panel.step[-1]) if shape.kind == "ramp" else steps
            found.append((units.tobytes(), size * shape.at(held) * shape.covers(steps)))
        return found

    def _blanks(self, name: str, term: MissingIndicators, coefficients: Floats) -> Floats:
        flags = term.flags(self.timeline.history)
        small = np.array([self.withholder.is_small(name, its) for its in flags])
        if small.any():
            self.withholder.note(name, say("the few rows with an empty cell"))
        return np.where(small, 0, coefficients)

    def _with_usual(self, name: str, table: Floats) -> Floats:
        """A table by unit, whose last entry, for other entities, tells of no small group.

        The fit's median is one entity's. And a mean of all, less the entities that are shown, would
        give the rest away, unless they have enough subjects between them.
        """
        if not (self.withholder.is_private and np.ptp(table)):
            return table
        unit = self.timeline.history.panel.unit
        small = self.withholder.are_small(name, unit, len(table) - 1, self._added)
        if small.all() or not self.withholder.is_small(name, small[unit], self._added[small].sum()):
            return np.append(table[:-1], table[:-1].mean())
        return np.append(table[:-1], table[:-1][~small].mean())

    def _by_entity(self, name: str, table: Floats) -> Floats:
        """By the graph's number for an entity, from one by unit whose last entry is for others."""
        if not np.ptp(table):
            return table[:1]
        if (count := prod(len(slot.codes) + 1 for slot in self.entities)) > MOST_CELLS:
            cause = say(
                "Its entity columns have over {most:,} combinations. Join them into one.",
                most=MOST_CELLS,
            )
            raise unexportable(name, cause)
        cells, found = self._cells, np.full(count, table[-1])
        found[cells] = table[:-1]
        # Under `privacy`, several entities may share the place of the levels that are not shown.
        unit, added = self.timeline.history.panel.unit, np.bincount(cells, self._added, count)
        kept_out = self.withholder.are_small(name, cells[unit], count, added)
        kept_out[cells[found[cells] != table[:-1]]] = True
        if (table[:-1] != table[-1])[kept_out[cells]].any():
            self.withholder.note(name, say("entities with few subjects"))
        found[kept_out] = table[-1]
        return found if np.ptp(found) else found[:1]

    @cached_property
    def _codes(self) -> list[Ints]:
        """For each entity column, its code [unit]."""
        history = self.timeline.history
        rows = np.unique(history.panel.unit, return_index=True)[1]
        return [history.values[slot.name][rows].astype(int) for slot in self.entities]

    @cached_property
    def _added(self) -> Floats:
        """[unit]: the most rows that it can have gained since the fit."""
        pairs = zip(self.entities, self._codes, strict=True)
        each = [self.withholder.added(slot.name)[codes] for slot, codes in pairs]
        return np.min(each, axis=0) if each else np.zeros(1)

    @cached_property
    def _cells(self) -> Ints:
        """[unit]."""
        cells = np.zeros(self.timeline.history.panel.units, int)
        for slot, codes in zip(self.entities, self._codes, strict=True):
            places = np.zeros(self.fitted.model.domains[slot.name].levels, int)
            places[slot.codes] = 1 + np.arange(len(slot.codes))
            cells = cells * (len(slot.codes) + 1) + places[codes]
        return cells
