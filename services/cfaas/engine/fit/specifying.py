"""From an outcome's place in the spec to its regression: inputs, rows, entities and groups."""

from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.fit.rivals import rival_names
from cfaas.engine.frame import Frame, joint_codes
from cfaas.engine.hidden import CONTROL, TENURE, hidden
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.fit.adjustment import Structure
from cfaas_compute.fit.adstock import SINGLE_LAGS, Lagged
from cfaas_compute.fit.design import MAX_LEVELS, Input
from cfaas_compute.fit.groups import Groups, series_of
from cfaas_compute.fit.instruments import Instruments
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.lag_search import longest_searched
from cfaas_compute.fit.problem import RegressionProblem, folds_of
from cfaas_compute.fit.screening import groups_differ, is_constant_within, quantile_codes
from cfaas_compute.fit.time_terms import NuisanceDesign, time_terms
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.terms import (
    ENTITY,
    PERIOD,
    MissingIndicators,
    Observations,
    filled_lags,
)
from cfaas_compute.simulation.stochastic import Lives

FEWEST_ROWS = 5
COMPLETE_SHARE = 0.7
"""Rows with any missing cause are left out of a fit while at least this share remains."""
LAGGED_CELLS = 50_000_000
REPEATED_SHARE = 0.1
"""Entity effects leave only the rows that repeat an entity to learn from. With a smaller share of
those, the entity is treated as a label is."""
ROWS_FOR_BINARY_EFFECTS = 20
"""With n rows for each entity, entity effects inflate log odds by about 1/n (Neyman and Scott)."""
INTERACTING_ENTITIES = 100
"""Up to this many may respond to conditions in their own ways. Any number have their own slopes."""


@dataclass(frozen=True, eq=False)
class Allowance:
    """What a mechanism's fit allows for events: rows to leave out, and a term for the rest."""

    skipped: Flags
    term: EventTerm


def acts(spec: Spec, name: str) -> bool:
    """The time and the entity act through the nuisance terms, not as inputs."""
    return name != spec.time_column and name not in spec.entities


def units_with_effects(unit: Ints) -> tuple[Ints, int]:
    units = int(unit.max()) + 1
    return (unit, units) if units <= (1 - REPEATED_SHARE) * len(unit) else (np.zeros_like(unit), 1)


@dataclass(frozen=True, eq=False)
class Specifier:
    frame: Frame
    data: Observations
    included: Flags
    parallel: ParallelMap

    def input(self, name: str) -> Input:
        values, spec, column = self.data.values[name], self.frame.spec, self.frame.columns[name]
        if np.isnan(values).any():
            raise InvalidInput(
                say(
                    "The formula of '{name}' has no value on some rows, so it cannot be a parent."
                    " Give it one with if().",
                    name=name,
                )
            )
        if name in spec.entities:
            few = len(column.levels) <= INTERACTING_ENTITIES
            return Input(name, values, is_category=True, flexible=few, only_modifies=True)
        if len(column.levels) > MAX_LEVELS:
            raise InvalidInput(
                say(
                    "'{name}' has {count:,} levels, and a cause may have {max_levels:,}. Make it"
                    " the entity, or a label.",
                    name=name,
                    count=len(column.levels),
                    max_levels=MAX_LEVELS,
                )
            )
        variable = spec.variables.get(name)
        is_lever = variable is not None and variable.role != "condition"
        guessed = variable is not None and variable.guessed and not is_lever
        return Input(name, values, is_lever, column.kind == "category", guessed=guessed)

    def problem(self, name: str, events: Allowance) -> tuple[RegressionProblem, Structure]:
        spec, data, grid = self.frame.spec, self.data, self.data.panel
        parents, values, steps = self._parents(name), data.values[name], int(grid.step[-1]) + 1
        declared = sorted(spec.variables[name].lags.items())
        lags = {c: min(n, steps - 1) for c, n in declared if acts(spec, c) and min(n, steps - 1)}
        lags |= self._presumed_lags(name)
        plain = [p for p in parents if acts(spec, p) and (p not in lags or p == name)]
        inputs = [self.input(source) for source in plain]
        inputs = [self._directed(item, name) for item in inputs]
        lagged, may_lag = self._lags(name, lags, inputs)
        instruments = self._instruments(name, inputs)
        causes = [*inputs, *(cause.source for cause in lagged)]
        entities = [parent for parent in parents if parent in spec.entities]
        unit, units, groups = self._entities(name, entities, causes)
        inputs += [self.input(entity) for entity in entities if units > 1]

        if rivals := spec.variables[name].spillover:
            for common, pairs in (rival_names(name, lever) for lever in rivals.levers):
                inputs.append(
                    Input(common, data.values[common], True, flexible=False, is_straight=True)
                )
                inputs.append(Input(pairs, data.values[pairs], flexible=False, is_straight=True))

        own_lags, nuisance = lags.get(name, 0), time_terms(data)
        if lives := self._lives(name):
            if (tenure := hidden(name, TENURE)) in data.values:
                inputs.append(Input(tenure, data.values[tenure]))
            # Where all lives begin together, the time is their tenure.
            nuisance = nuisance if lives.step[lives.first].any() else NuisanceDesign()
        outside = instruments.inputs if instruments else []
        read = {*plain, *lags, *(item.name for item in outside)}
        incomplete = sorted(read.intersection(self.frame.missing) - {name})
        gaps = MissingIndicators(tuple(incomplete), name, own_lags)
        rows = self._rows(name, gaps, [*causes, *outside])
        if any(flags[rows].any() for flags in gaps.flags(data)):
            nuisance = nuisance.plus(gaps, data, free=True)
        if len(calm := rows[~events.skipped[rows]]) >= FEWEST_ROWS:
            rows = calm
        nuisance = nuisance.plus(events.term, data, free=True)
        weights = (
            data.values[spec.weight] / data.values[spec.weight][rows].mean() if spec.weight else 1.0
        )
        instruments = instruments and replace(instruments, weights=weights)
        target = RegressionTarget(values, None, unit, units, folds_of(grid), weights=weights)
        problem = RegressionProblem(inputs, target, rows, nuisance, [], self.parallel)
        if own_lags:
            fill = np.r_[np.bincount(grid.unit, values) / np.bincount(grid.unit), values.mean()]
            earlier = filled_lags(data, name, own_lags, fill)
            problem = replace(problem, earlier=earlier, lag_fill=fill)
        return problem, Structure(lagged, may_lag, [*groups, *self._groups(name)], instruments)

    def _directed(self, item: Input, outcome: str) -> Input:
        direction = self.frame.spec.direction_of(item.name, outcome)
        if direction and item.is_category:
            detail = say(
                "'{name}' is a category, so it has no 'direction'. Give it 'positive'.",
                name=item.name,
            )
            raise InvalidInput(detail)
        return replace(item, direction=direction)

    def _instruments(self, name: str, inputs: list[Input]) -> Instruments | None:
        spec = self.frame.spec
        levers = sorted(spec.instrumented(name).keys() & {item.name for item in inputs})
        for lever in (one for one in levers if len(self.frame.columns[one].levels) > 2):
            raise InvalidInput(
                say("'{name}' has over two levels, so it cannot have 'instruments'.", name=lever)
            )
        outside = [
            replace(self.input(its), is_lever=True, flexible=False)
            for its in spec.instruments_of(name)
        ]
        controls = {lever: hidden(lever, f"{CONTROL} in {name}") for lever in levers}
        return Instruments(outside, controls) if levers else None

    def _parents(self, name: str) -> list[str]:
        """A cap that was found is no cause of what it caps, as a declared one is not."""
        spec, cap = self.frame.spec, self.frame.caps.get(name)
        return [p for p in spec.parents_of(name) if p != cap or spec.variables[name].parents]

    def _lives(self, name: str) -> Lives | None:
        lifetime = self.frame.lifetime
        return lifetime if isinstance(lifetime, Lives) and lifetime.outcome == name else None

    @property
    def _is_too_sparse_for_lags(self) -> bool:
        """Lags need a cell for every entity at every step."""
        grid = self.data.panel
        return (int(grid.step[-1]) + 1) * grid.units > max(LAGGED_CELLS, 8 * len(grid.step))

    def _presumed_lags(self, name: str) -> dict[str, int]:
        """Spend carries over as a rule. A test would miss much of it, and understate its return."""
        spec, grid = self.frame.spec, self.data.panel
        steps, rows, stated = int(grid.step[-1]) + 1, len(grid.step), spec.variables[name].lags
        if spec.transactions or name in stated or self._is_too_sparse_for_lags:
            return {}
        amounts = sorted(set(spec.amounts).intersection(self._parents(name)).difference(stated))
        amounts = [amount for amount in amounts if amount not in spec.instrumented(name)]
        longest = longest_searched(steps, rows)
        return dict.fromkeys(amounts if longest else [], longest)

    def _lags(
        self, name: str, lags: dict[str, int], inputs: list[Input]
    ) -> tuple[list[Lagged], list[Lagged]]:
        """The causes with declared lags, and the levers about whose lags the spec is silent."""
        spec, grid = self.frame.spec, self.data.panel
        steps, rows = int(grid.step[-1]) + 1, len(grid.step)
        if spec.transactions:
            return [], []
        if self._is_too_sparse_for_lags:
            if lags:
                raise InvalidInput(
                    say("Entities have too few of the steps for '{name}' to have lags.", name=name)
                )
            return [], []
        longest, silent = longest_searched(steps, rows), set(spec.named("lever"))
        silent -= spec.instrumented(name).keys()
        # An outcome's own lags carry every cause over already.
        silent -= silent if name in lags else set(spec.variables[name].lags)
        if not (lags or longest):
            return [], []
        tracks, parents = (
            grid.tracks(np.arange(rows), max([longest, *lags.values()])),
            self._parents(name),
        )
        stated = spec.variables[name].lags
        lagged = [
            Lagged(
                self._directed(self.input(c), name),
                n,
                c in parents,
                tracks,
                presumed=c not in stated,
            )
            for c, n in lags.items()
            if c != name
        ]
        for cause in lagged:
            levels = len(self.frame.columns[cause.source.name].levels)
            if levels * min(cause.lags, 2 * SINGLE_LAGS) > MAX_LEVELS:
                raise InvalidInput(
                    say("'{name}' has too many levels for so many lags.", name=cause.source.name)
                )
        return lagged, [
            Lagged(i, longest, True, tracks) for i in inputs if longest and i.name in silent
        ]

    def _entities(
        self, name: str, entities: list[str], causes: list[Input]
    ) -> tuple[Ints, int, list[Groups]]:
        """The units that get their own effects, and the groups that stand in where none do."""
        values, none = self.data.values[name], np.zeros(self.frame.rows, np.int32)
        codes = joint_codes([self.data.values[entity] for entity in entities], len(values))
        unit, units = units_with_effects(codes)
        if not codes.any():
            return none, 1, []
        if units == 1:
            return none, 1, [Groups(", ".join(entities), codes, "label")]
        if not self.frame.columns[name].levels:
            return unit, units, []
        if self._lives(name):
            # An entity's length is then part of the outcome, and so is any mean over its rows.
            return none, 1, []
        levers = (series for cause in causes if cause.is_lever for series in series_of(cause))
        is_short = len(unit) < ROWS_FOR_BINARY_EFFECTS * units
        if is_short or any(is_constant_within(series, unit) for series in levers):
            return none, 1, [Groups(ENTITY, self.data.groups(ENTITY), "panel")]
        return unit, units, []

    def _groups(self, name: str) -> list[Groups]:
        spec, data, grid = self.frame.spec, self.data, self.data.panel
        found = [Groups(cycle, data.groups(cycle), "calendar") for cycle in data.calendar]
        # A period's mean of a lever is the very thing that spills over, so it cannot be taken out.
        is_panel = (grid.units > 1 or spec.transactions) and not spec.variables[name].spillover
        if is_panel and grid.step[-1] > 0:
            found.append(Groups(PERIOD, grid.step, "panel"))
        # Listed parents say what the causes are. Labels can then only be levels of assignment.
        listed = spec.variables[name].parents is not None
        for label in spec.named("label"):
            values = data.values[label]
            if label not in (*spec.time_parts, *spec.entities, spec.weight, spec.duration):
                is_category = self.frame.columns[label].levels
                codes = (
                    joint_codes([values], len(values)) if is_category else quantile_codes(values)
                )
                # Of a life, a mean over its rows would tell how it ended.
                is_cluster = listed or bool(self._lives(name) and self._names_lives(codes))
                found.append(Groups(label, codes, "cluster" if is_cluster else "label"))
        if len(spec.entities) > 1:
            found += [Groups(e, data.values[e].astype(int), "cluster") for e in spec.entities]
        return found + self._clusters()

    def _names_lives(self, codes: Ints) -> bool:
        lives = self.frame.lifetime
        return isinstance(lives, Lives) and np.array_equal(codes, lives.entity)

    def _clusters(self) -> list[Groups]:
        """Rows that the spec says share their errors."""
        spec, step = self.frame.spec, self.data.panel.step
        found = [
            Groups(name, joint_codes([self.data.values.get(name, step)], len(step)), "declared")
            for name in spec.clusters
        ]
        if spec.transactions and spec.time_column not in spec.clusters:
            # Declared, it would rule out the runs of steps, which a log of exact moments needs.
            found.append(Groups(str(spec.time_column), step, "declared" if found else "cluster"))
        return found

    def _rows(self, name: str, gaps: MissingIndicators, causes: list[Input]) -> Ints:
        """The rows to learn from. A lever or a confounder that is filled in would give a bias."""
        usable = self.included & self.frame.known(name)
        if weight := self.frame.spec.weight:
            usable &= self.frame.known(weight) & (self.data.values[weight] > 0)
        if usable.sum() < FEWEST_ROWS:
            raise InvalidInput(
                say(
                    "'{name}' has {count} rows to learn from, and needs {fewest_rows}. Add rows,"
                    " or exclude fewer.",
                    name=name,
                    count=usable.sum(),
                    fewest_rows=FEWEST_ROWS,
                ),
                code="too_few_rows",
            )
        complete = usable & ~np.any(gaps.flags(self.data), axis=0)
        if complete.sum() >= max(COMPLETE_SHARE * usable.sum(), FEWEST_ROWS):
            return np.flatnonzero(complete)
        needed = [c.name for c in causes if c.name in gaps.causes and self._is_needed(c, causes)]
        for cause in needed:
            usable = usable & self.frame.known(cause)
        if usable.sum() < FEWEST_ROWS:
            raise InvalidInput(
                say(
                    "Only {count} rows have '{name}' and all of {names}, which it needs. Fill some"
                    " in, or take a column out of the spec.",
                    count=usable.sum(),
                    name=name,
                    names=", ".join(needed),
                ),
                code="too_few_rows",
            )
        return np.flatnonzero(usable)

    def _is_needed(self, cause: Input, causes: list[Input]) -> bool:
        """Whether it is a lever, or predicts one on the rows that have it."""
        known = self.frame.known(cause.name)
        values, has_levels = cause.values[known], self.frame.columns[cause.name].levels
        codes = values.astype(int) if has_levels else quantile_codes(values)
        levers = (series for lever in causes if lever.is_lever for series in series_of(lever))
        return cause.is_lever or any(groups_differ(series[known], codes) for series in levers)
