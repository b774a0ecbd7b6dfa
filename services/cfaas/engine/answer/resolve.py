"""Check a question against a model, and work out what answering it takes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.aggregation import Aggregation
from cfaas.engine.answer.assuming import AssumptionReader
from cfaas.engine.answer.changes import (
    ChangeReader,
    check_bounds,
    check_constraints,
    check_formula_results,
)
from cfaas.engine.answer.lifetimes import FollowUp
from cfaas.engine.answer.refusals import check_answerable, check_starting_values
from cfaas.engine.fitted import Fitted
from cfaas.engine.ports import EventWeights
from cfaas.engine.privacy import require_large
from cfaas.engine.selecting import Groups
from cfaas.errors import InvalidInput
from cfaas.messages import say, translate
from cfaas.schemas.answer import Language
from cfaas.schemas.question import Question
from cfaas_compute.arrays import Ints
from cfaas_compute.effects.contrast import Contrast
from cfaas_compute.events import EventEffect
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.scm.selection import Selection
from cfaas_compute.simulation.lives import rows_observed
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.simulator import Simulator
from cfaas_compute.simulation.stochastic import Durations, Lives


@dataclass(frozen=True, eq=False)
class ResolvedQuestion:
    """A question that has been checked, as rows and scenarios. Nothing has been rolled out."""

    fitted: Fitted
    question: Question
    language: Language
    aggregation: Aggregation
    chosen: Selection
    measured: Selection
    """The chosen rows that have the outcome, or for a total, an estimate of it."""
    arms: tuple[Scenario, Scenario]
    """The baseline, and the intervention."""
    groups: Groups | None
    memory: EventWeights | None = None

    def say(self, text: str, /, **values: Any) -> str:
        """A sentence of the answer, in the question's language."""
        return translate(say(text, **values), self.language)

    @property
    def outcome(self) -> str:
        return self.aggregation.outcome

    @property
    def is_forecast(self) -> bool:
        """Whether some of its steps are in the future."""
        return bool(self.chosen.span.stop > self.fitted.frame.rows)

    @cached_property
    def follow_up(self) -> FollowUp | None:
        return FollowUp.of(self.fitted, self.question)

    @property
    def looks_ahead(self) -> bool:
        return self.is_forecast or bool(self.follow_up and self.follow_up.ahead)

    @cached_property
    def follows_lives(self) -> bool:
        """Whether its figure depends on who is still there. A mean is one of recorded periods."""
        lives = self.fitted.frame.lifetime
        if not isinstance(lives, Lives):
            return False
        is_moved = not self.changed.isdisjoint(self.fitted.model.lags[lives.outcome])
        return bool(self.follow_up) or (is_moved and not self.aggregation.is_mean)

    @cached_property
    def causes(self) -> dict[str, int]:
        """The variables that reach its figure, each with its longest lag."""
        lags, lifetime = self.fitted.model.lags, self.fitted.frame.lifetime
        ending = lags[lifetime.outcome] if lifetime and self.follows_lives else {}
        return ending | lags[self.outcome]

    @cached_property
    def direction(self) -> int:
        """1 or -1, if the spec's directions settle the sign of the delta. Otherwise 0."""
        spec, signs = self.fitted.spec, set()
        for action in self.arms[1].stages[-1]:
            if not (known := spec.direction_of(action.name, self.outcome)):
                return 0
            slope, offset = action.line
            moves = np.sign([(slope - 1) * end + offset for end in self.fitted.ends(action.name)])
            signs |= (
                {known * int(its) for its in moves if its}
                if isinstance(action.amount, float)
                else {0}
            )
        is_plain = not (self.question.versus or self.question.without or self.arms[1].stages[0])
        is_own = not (self.follows_lives or self.fitted.model.spills(self.changed))
        return signs.pop() if len(signs) == 1 and is_plain and is_own else 0

    @cached_property
    def is_simulated(self) -> bool:
        """Whether its figure depends on the spread and shape of some noise, or on lifetimes."""
        fitted, world, causes = self.fitted, self.fitted.stochastic, self.causes
        if self.aggregation.level is not None or self.follow_up or self.follows_lives:
            return True
        if not fitted.frame.caps.keys().isdisjoint(causes):
            return True
        if isinstance(its := fitted.frame.lifetime, Durations) and its.outcome in causes:
            return bool(self.changed)
        # Rows that are chosen by an outcome are chosen by their noise.
        chosen_by = (n for n in self.question.where or () if n in fitted.model.nodes)
        if self.changed and any(
            c in fitted.noises and c in causes for n in chosen_by for c in fitted.model.lags[n]
        ):
            return True
        return bool(self.changed or self.is_forecast) and world.is_nonlinear(self.outcome)

    @property
    def has_formula_gaps(self) -> bool:
        """Whether it sums a formula on future rows, whose inputs move together there."""
        forecast = self.is_forecast and self.fitted.forecast
        return bool(forecast and forecast.formula_gaps.keys() & self.aggregation.names)

    @cached_property
    def simulator(self) -> Simulator:
        fitted, world, lifetime = self.fitted, self.fitted.stochastic, self.fitted.frame.lifetime
        max_lag = max(self.causes.values())
        if self.follow_up:
            rows = self.follow_up.rows(fitted, self.measured)
        elif isinstance(lifetime, Lives) and self.follows_lives:
            rows = rows_observed(world, lifetime, self.measured)
        else:
            rows = SimulatedRows.of(world, self.measured, max_lag)
        weight = fitted.spec.weight if self.aggregation.how in ("mean", "quantile") else None
        return Simulator(rows, fitted.resident.table, rows.is_of_lives or max_lag > 0, weight)

    @cached_property
    def others(self) -> list["ResolvedQuestion"]:
        """The same question of each outcome in `also`, with no breakdown."""
        found, plain = [], dict.fromkeys(["also", "negligible", "group_by", "every"])
        for name in dict.fromkeys(self.question.also or ()):
            outcome = self.fitted.outcome(name, "/also")
            asked = self.question.model_copy(
                update=plain | {"outcome": outcome, "output_format": "delta"}
            )
            aggregation = Aggregation.asked(self.fitted, outcome, asked)
            measured = _rows(self.fitted, asked, aggregation)[1]
            shifts = self.fitted.event_runtime.additive_shifts(
                self.memory, measured, aggregation.names
            )
            before, after = map(Scenario, (arm.stages for arm in self.arms), shifts)
            parts = aggregation, self.chosen, measured, (before, after), None, self.memory
            found.append(ResolvedQuestion(self.fitted, asked, self.language, *parts))
        return found

    @cached_property
    def changed(self) -> set[str]:
        return self.arms[0].changed | self.arms[1].changed

    @cached_property
    def compared(self) -> list[str]:
        """The variables in which the two arms differ."""
        return sorted({*(self.question.intervention or ()), *(self.question.versus or ())})

    @cached_property
    def removed(self) -> list[tuple[int, EventEffect]]:
        """The effects that `without` takes from the outcome, each with its event's position."""
        if not (self.memory and self.memory.without):
            return []
        return self.fitted.event_runtime.effects(self.memory.without, self.outcome)

    @property
    def dimensions(self) -> int:
        return len(self.compared) + len(self.question.without or ())

    @property
    def charged_dimensions(self) -> int:
        """Amounts count as one, since a budget is one decision."""
        return self.dimensions - max(len(set(self.compared) & set(self.fitted.spec.amounts)) - 1, 0)

    @cached_property
    def reader(self) -> ChangeReader:
        """For more changes to the intervention."""
        return ChangeReader(self.fitted, self.question, self.chosen, self.arms[1].stages[:-1])

    @cached_property
    def max_lag(self) -> int:
        return self.fitted.model.max_lag(self.changed, self.aggregation.names)

    @cached_property
    def rows(self) -> int:
        """At most how many rows are rolled out, with the history that lags need."""
        others = sum(other.rows for other in self.others)
        if self.follow_up and self.follows_lives:
            return self.measured.count * int(self.follow_up.steps) + others
        if not self.max_lag:
            return self.measured.count + others
        grid, span = self.fitted.factual.panel, self.measured.span
        starts = [action.on.span.start for arm in self.arms for action in arm.actions]
        earliest = grid.between(int(grid.step[span.start]) - self.max_lag, 0).start
        whole = span.stop - min(max(earliest, min(starts, default=0)), span.start)
        return int(min(whole, self.measured.count * (1 + self.max_lag))) + others

    @property
    def cells(self) -> int:
        """How much work its kernels do on the stored Jacobians, in rows times changes."""
        own = 0 if self.presummed else self.contrast.batch.size * max(len(self.changed), 1)
        return own + sum(other.cells for other in self.others)

    @cached_property
    def contrast(self) -> Contrast:
        fitted, names = self.fitted, self.aggregation.names
        as_presummed = fitted.frame.missing.keys().isdisjoint(names) or (
            self.aggregation.is_total == Aggregation.of(fitted, self.outcome, None).is_total
        )
        return Contrast(
            fitted.resident,
            names,
            self.chosen,
            self.measured,
            *self.arms,
            as_presummed=as_presummed,
        )

    @cached_property
    def estimated(self) -> Ints:
        """The measured rows that have a blank."""
        recorded = self.fitted.selector.known(self.measured, self.aggregation.names)
        if recorded is self.measured or not self.aggregation.is_total:
            return np.zeros(0, int)
        return np.setdiff1d(self.measured.indices, recorded.indices, assume_unique=True)

    @cached_property
    def rows_afterwards(self) -> Selection | None:
        """The rows past the window that lags carry the compared changes to."""
        names, grid = self.aggregation.names, self.fitted.factual.panel
        max_lag = self.fitted.model.max_lag(set(self.compared), names)
        if not (max_lag and self.aggregation.is_plain) or self.follows_lives:
            return None
        last = int(grid.step[self.chosen.span.stop - 1])
        acted = max(one.on.span.stop for arm in self.arms for one in arm.stages[-1])
        reach = min(int(grid.step[min(acted, len(grid.step)) - 1]), last) + max_lag
        rows = self.fitted.selector.defined(Selection(grid.between(last + 1, reach)), names)
        return rows if rows.count else None

    def has_series(self, names: Collection[str], changed: set[str]) -> bool:
        """Whether the stored Jacobians carry these changes to these names, on all its rows."""
        fitted = self.fitted
        if fitted.expanded_rows is not None:
            lags = fitted.model.max_lag(changed, [*names])
            last = int(fitted.factual.panel.step[self.chosen.span.stop - 1]) + lags
            if fitted.factual.panel.between(0, last).stop > fitted.expanded_rows:
                return False
        return all(fitted.resident.series.covers(name, changed) for name in names)

    @cached_property
    def outcome_constraints(self) -> list[str]:
        """Those that only a rollout can check."""
        nodes, lags = self.fitted.model.nodes, self.fitted.model.lags
        return [
            text
            for text, rule in self.fitted.constraints.items()
            if any(name in nodes and not self.changed.isdisjoint(lags[name]) for name in rule.names)
        ]

    @cached_property
    def presummed(self) -> bool:
        """Whether prefix sums can answer it."""
        if self.groups or self.outcome_constraints or self.question.output_format == "full":
            return False
        sums = self.contrast.prefix_sums
        return sums is not None and sums.serves(self.arms[1].actions)

    @cached_property
    def interpreted(self) -> dict[str, Any]:
        frame = self.fitted.frame
        fields = self.question.model_dump(mode="json", exclude_none=True, exclude={"query"})
        fields["outcome"] = self.outcome
        # Posted back, a filled-in aggregate would apply to the outcomes in `also` too.
        if self.aggregation.is_plain and not self.question.also:
            fields["aggregate"] = self.aggregation.how
        for changes in (fields.get("intervention", {}), fields.get("versus", {})):
            for name, listed in changes.items():
                for change in listed:
                    if "set" in change and frame.columns[name].levels:
                        change["set"] = frame.level(name, frame.code(name, change["set"]))
                changes[name] = listed[0] if len(listed) == 1 else listed
        return fields


def resolve(
    fitted: Fitted,
    question: Question,
    language: Language = "en",
    memory: EventWeights | None = None,
) -> ResolvedQuestion:
    """`question.query` has already been read into its other fields."""
    for name in [*(question.without or ()), *(question.ignore or ())] if memory is None else ():
        raise InvalidInput(say("There is no anchor '{name}'.", name=name), code="unknown_anchor")
    ending = fitted.frame.lifetime.outcome if fitted.frame.lifetime and question.within else None
    aggregation = Aggregation.asked(fitted, fitted.outcome(question.outcome or ending), question)
    chosen, measured = _rows(fitted, question, aggregation)
    reader = AssumptionReader(fitted, question, chosen)
    assumed = reader.assumptions()
    reader = replace(reader, earlier=(assumed,))
    before, after = fitted.event_runtime.additive_shifts(memory, measured, aggregation.names)
    arms = (
        Scenario((assumed, reader.actions(question.versus, "versus")), before),
        Scenario((assumed, reader.actions(question.intervention, "intervention")), after),
    )
    groups = None
    if question.group_by or question.every:
        groups = fitted.selector.groups(measured, question.group_by or [], question.every)
        if fitted.spec.privacy:
            recorded = fitted.selector.known(measured, aggregation.names)
            require_large(fitted.selector, recorded.indices, say("A group covers"), groups.grouping)
    for arm in arms:
        check_arm(fitted, arm)
    plan = ResolvedQuestion(
        fitted, question, language, aggregation, chosen, measured, arms, groups, memory
    )
    check_answerable(plan)
    return plan


def _rows(
    fitted: Fitted, question: Question, aggregation: Aggregation
) -> tuple[Selection, Selection]:
    selector, follow_up = fitted.selector, FollowUp.of(fitted, question)
    if question.horizon is None or follow_up:
        span = selector.span(question.window)
    elif question.window is None:
        span = selector.horizon(question.horizon)
    else:
        raise InvalidInput(say("Give a 'window' or a 'horizon', not both."), pointer="/window")
    if span.stop <= span.start:
        timeline = fitted.catalog.timeline
        assert timeline is not None
        detail = say(
            "The window has no rows. The table runs from {first} to {last}.",
            first=timeline.first,
            last=timeline.last,
        )
        raise InvalidInput(detail, code="no_rows", pointer="/window")
    chosen = selector.select(span, question.where, when=question.when)
    if not chosen.count:
        raise _no_rows(fitted, question, span)
    if chosen.count == span.stop - span.start:
        chosen = Selection(span)
    if follow_up is None:
        return chosen, _measured(fitted, chosen, aggregation)
    entities = follow_up.entities(fitted, chosen)
    require_large(selector, entities.indices, say("These rows cover"))
    # A change acts on the whole of a life.
    is_by_period = isinstance(fitted.frame.lifetime, Lives)
    return Selection(selector.window(None)) if is_by_period else entities, entities


def _measured(fitted: Fitted, chosen: Selection, aggregation: Aggregation) -> Selection:
    selector = fitted.selector
    measured = aggregation.rows_of(selector, chosen)
    recorded = selector.known(chosen, aggregation.names) if aggregation.is_total else measured
    if not recorded.count:
        detail = say("None of these rows has a value for '{outcome}'.", outcome=aggregation.outcome)
        raise InvalidInput(detail, code="no_rows")
    if fitted.spec.privacy:
        require_large(selector, recorded.indices, say("These rows cover"))
    return measured


def _no_rows(fitted: Fitted, question: Question, span: slice) -> InvalidInput:
    selector, detail = fitted.selector, say("No rows match 'where'. Widen it.")
    if question.when and selector.select(span, question.where).count:
        return InvalidInput(say("No rows match 'when'. Widen it."), code="no_rows", pointer="/when")
    if span.start >= fitted.frame.rows and not fitted.spec.privacy:
        named = {n: its for n, its in (question.where or {}).items() if n in fitted.spec.entities}
        if (
            not selector.select(span, named).count
            and selector.select(selector.window(None), named).count
        ):
            detail = say("The rows of those entities have ended, so they have no forecast.")
    return InvalidInput(detail, code="no_rows", pointer="/where")


def check_arm(fitted: Fitted, arm: Scenario) -> None:
    """Check its formulas and bounds, and the constraints that need no rollout."""
    check_starting_values(fitted.model, arm)
    check_formula_results(fitted, arm)
    check_bounds(fitted, arm)
    model = fitted.model
    texts = [
        text
        for text, rule in fitted.constraints.items()
        if rule.names & arm.changed
        and all(n not in model.nodes or arm.changed.isdisjoint(model.lags[n]) for n in rule.names)
    ]
    if texts:
        check_constraints(fitted, texts, Scenario(arm.stages), arm.actions[0].on, Exact(model))
