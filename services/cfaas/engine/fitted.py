"""A model version: everything that answering needs, immutable once fitted."""

from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.events.fitted_events import FittedEvents
from cfaas.engine.events.locating import Locator
from cfaas.engine.events.runtime import EventRuntime
from cfaas.engine.formulas import read_formula
from cfaas.engine.frame import Frame
from cfaas.engine.hidden import hidden
from cfaas.engine.ports import Event, Measured, Place
from cfaas.engine.privacy import large_enough, require_large, shown_columns
from cfaas.engine.selecting import Selector
from cfaas.engine.training_summary import TrainingSummary
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.catalog import Catalog, Timeline
from cfaas.schemas.common import Where
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.diagnostics.propensity import PropensityModel
from cfaas_compute.effects.contrast import ResidentModel
from cfaas_compute.effects.sampling import IMPORTANCE, Sampler, row_importance
from cfaas_compute.jacobians.prefix_sums import PrefixSums
from cfaas_compute.jacobians.row_series import Expansion, RowSeries
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.model import CausalModel, Formula
from cfaas_compute.scm.noise import Noise
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.scm.selection import Filter
from cfaas_compute.simulation.stochastic import Lives, StochasticModel
from cfaas_compute.timeseries.forecast import Forecast

PLOTTED_STEPS = 2000


@dataclass(frozen=True, eq=False)
class Fitted:
    frame: Frame
    factual: Factual
    expansions: dict[str, Expansion]
    prefix_sums: tuple[PrefixSums, ...]
    importance: Floats
    """Of each row, for sampling."""
    forecast: Forecast | None
    """None for a table that has no future rows."""
    noises: dict[str, Noise]
    """For each learned number."""
    propensities: dict[str, PropensityModel]
    collinear_inputs: dict[str, dict[str, str]]
    """For each learned outcome, the causes whose effects its history cannot isolate."""
    doubts: dict[str, dict[str, str]]
    """For each learned outcome and cause, the variable on whose role its effect depends."""
    weak_instruments: dict[str, dict[str, float]]
    """For each learned outcome, the levers whose instruments are weak, each with their F."""
    ties: dict[str, list[str]]
    """For each lever, the variables that move closely with it."""
    checks: list[dict[str, Any]]
    fitted_events: FittedEvents
    # For the next fit.
    training: TrainingSummary | None = None
    expanded_rows: int | None = None
    """If only the first rows have series: how many. The far future of a live model has none."""

    @classmethod
    def bare(cls, frame: Frame, factual: Factual) -> "Fitted":
        """Enough for exact answers about history."""
        importance = row_importance(factual, frame.spec.named("lever"))
        return cls(
            frame, factual, {}, (), importance, None, {}, {}, {}, {}, {}, {}, [], FittedEvents()
        )

    @cached_property
    def nbytes(self) -> int:
        """With the tables that are derived from it, which this works out."""
        return self.resident.table.nbytes + _array_bytes(
            [self, [(its.table, its.running) for its in self.event_runtime.accrued.values()]]
        )

    @property
    def model(self) -> CausalModel:
        return self.factual.model

    @property
    def spec(self) -> Spec:
        return self.frame.spec

    @cached_property
    def catalog(self) -> Catalog:
        frame, timeline = self.frame, None
        if calendar := frame.calendar:
            first, last = (calendar.label(calendar.times[at]) for at in (0, calendar.past - 1))
            if calendar.zone and calendar.unit == "time":
                first, last = str(first)[:-6], str(last)[:-6]
            timeline = Timeline(
                first=first,
                last=last,
                step=calendar.step,
                timezone=calendar.zone,
                max_horizon=len(calendar.times) - calendar.past,
            )
        return Catalog(spec=frame.spec, rows=frame.rows, columns=frame.columns, timeline=timeline)

    @cached_property
    def shown_catalog(self) -> Catalog:
        """What users may see of it, under the spec's `privacy`."""
        return self.catalog.model_copy(update={"columns": shown_columns(self.selector)})

    @cached_property
    def selector(self) -> Selector:
        return Selector(self.frame, self.factual.panel, self.factual.values)

    @property
    def events(self) -> list[Measured]:
        return self.fitted_events.events

    @property
    def gate_in_use(self) -> bool:
        return not self.fitted_events.degraded

    @cached_property
    def event_runtime(self) -> EventRuntime:
        return EventRuntime(
            self.fitted_events, self.resident.table, self.forecast, Locator(self.selector)
        )

    def locate(self, event: Event) -> Place:
        return self.event_runtime.locator.locate(event)

    @cached_property
    def resident(self) -> ResidentModel:
        """On the device, for as long as this version is held."""
        blanks = (self.selector.missing, self.selector.undefined)
        missing = filter(None, (blank(name) for blank in blanks for name in self.frame.missing))
        extra = {one.key: one.values for one in missing} | {IMPORTANCE: self.importance}
        if self.frame.lifetime:
            extra |= {one.key: one.values for one in (self.beginning, self.surviving)}
        table = DeviceTable(self.factual, self.frame.rows, extra)
        return ResidentModel(
            table,
            Sampler(table, self.importance),
            RowSeries(self.model, self.expansions),
            {sums.names: sums for sums in self.prefix_sums},
            frozenset(self.spec.named("lever")),
        )

    @cached_property
    def stochastic(self) -> StochasticModel:
        return stochastic_model(self.frame, self.factual, self.noises, self.forecast)

    @cached_property
    def beginning(self) -> Filter:
        """The first row of each entity that may end."""
        flags = np.ones(self.frame.rows, bool)
        if isinstance(lives := self.frame.lifetime, Lives):
            flags = np.isin(np.arange(self.frame.rows), lives.first)
        return Filter(("beginning",), flags, np.array([1.0, 2.0]))

    @cached_property
    def surviving(self) -> Filter:
        """The last row of each one that has not ended, and was in view until the end."""
        lifetime = self.frame.lifetime
        assert lifetime is not None
        flags = self.factual.values[lifetime.outcome] != getattr(lifetime, "level", 1)
        if isinstance(lifetime, Lives):
            flags &= np.isin(np.arange(self.frame.rows), lifetime.last)
            flags &= (lifetime.step == lifetime.step.max()) | (self.frame.calendar is None)
        return Filter(("surviving",), flags, np.array([1.0, 2.0]))

    @cached_property
    def last_rows_of_ended(self) -> Ints:
        """One for each entity that has no future rows."""
        unit = self.factual.panel.unit[: self.frame.rows]
        last = np.zeros(self.factual.panel.units, int)
        last[unit] = np.arange(len(unit))
        return np.delete(last, self.frame.continuing)

    def ends(self, name: str) -> tuple[float, float]:
        """A variable's least and greatest value, in history or the future."""
        if name not in self._ends:
            values = self.factual.values[name]
            self._ends[name] = float(np.nanmin(values)), float(np.nanmax(values))
        return self._ends[name]

    def usual_range(self, name: str) -> tuple[float, float]:
        """From a lever's 10th percentile to its 90th. Of a binary, its two values."""
        if (key := hidden(name, "usual")) not in self._ends:
            shares = [0, 1] if self.model.domains[name].levels else [0.1, 0.9]
            low, high = np.quantile(
                self.factual.values[name][: self.frame.rows], shares, method="nearest"
            )
            self._ends[key] = float(low), float(high)
        return self._ends[key]

    def noise_of(self, outcome: str) -> float:
        """The standard deviation of what the model leaves unexplained on a row."""
        if outcome not in self._noises:
            rows, values = slice(0, self.frame.rows), self.factual.values
            expected = {name: its[rows] for name, its in values.items()}
            for name in (one for one in self.model.order if one in self.model.lags[outcome]):
                if name in self.model.mechanisms:
                    expected[name] = self.factual.mean(name)[rows]
                elif isinstance(node := self.model.nodes[name], Formula):
                    with np.errstate(all="ignore"):
                        expected[name] = evaluate(node.expression, expected, np)
            self._noises[outcome] = float(np.nanstd(values[outcome][rows] - expected[outcome]))
        return self._noises[outcome]

    @cached_property
    def _noises(self) -> dict[str, float]:
        return {}

    @cached_property
    def _ends(self) -> dict[str, tuple[float, float]]:
        return {}

    @cached_property
    def constraints(self) -> dict[str, Expression]:
        return {text: read_formula(self.frame, text) for text in self.spec.constraints}

    @cached_property
    def final_outcomes(self) -> list[str]:
        """Those that are no other's parent or input. A formula that a draft guessed is none."""
        guessed = {name for name, its in self.spec.variables.items() if its.formula and its.guessed}
        outcomes = [name for name in self.spec.named("outcome") if name not in guessed]
        outcomes = outcomes or self.spec.named("outcome")
        causes = {cause for outcome in outcomes for cause in self.spec.causes_of(outcome)}
        return [outcome for outcome in outcomes if outcome not in causes]

    def outcome(self, name: str | None, pointer: str = "/outcome") -> str:
        """The outcome that a question means."""
        if name is None and len(self.final_outcomes) == 1:
            return self.final_outcomes[0]
        if name in self.spec.variables and self.spec.variables[name].role == "outcome":
            return name
        outcomes = self.spec.named("outcome")
        if name is None:
            detail = say("Name the 'outcome' that you mean: {names}.", names=", ".join(outcomes))
            raise InvalidInput(detail, code="ambiguous_outcome", pointer=pointer)
        detail = say("'{name}' is not an outcome. {hint}", name=name, hint=suggest(name, outcomes))
        raise InvalidInput(detail, code="unknown_variable", pointer=pointer)

    def series(self, outcome: str | None, where: Where | None = None) -> dict[str, Any]:
        """An outcome's recorded and fitted means over time."""
        name, selector = self.outcome(outcome or self.final_outcomes[0]), self.selector
        chosen = selector.select(selector.window(None), where)
        known = selector.known(chosen, [name])
        if not len(rows := known.indices):
            raise InvalidInput(say("No rows match 'where'."), code="no_rows", pointer="/where")
        require_large(selector, rows, say("These rows cover"))
        points = []
        if self.frame.calendar:
            steps = selector.steps(known, PLOTTED_STEPS)
            codes, recorded = steps.grouping.codes(rows), self.factual.values[name][rows]
            fitted = self.factual.mean(name)[rows] if name in self.model.mechanisms else recorded
            counts, *sums = (np.bincount(codes, part) for part in (None, recorded, fitted))
            shown = large_enough(selector, rows, steps.grouping)
            points = [
                steps.key(code)
                | {"recorded": float(sums[0][code] / count), "fitted": float(sums[1][code] / count)}
                for code, count in enumerate(counts.tolist())
                if count and shown[code]
            ]
        return {"outcome": name, "unit": self.spec.variables[name].unit, "points": points}


def stochastic_model(
    frame: Frame, factual: Factual, noises: dict[str, Noise], forecast: Forecast | None
) -> StochasticModel:
    known = frame.rows, frame.missing, forecast, frame.lifetime, frame.steps_in_a_year
    return StochasticModel(factual, noises, *known)


def _array_bytes(tree: Any) -> int:
    if isinstance(tree, np.ndarray):
        return tree.nbytes
    if is_dataclass(tree):
        tree = [getattr(tree, part.name) for part in fields(tree)]
    if isinstance(tree, dict):
        tree = list(tree.values())
    return sum(map(_array_bytes, tree)) if isinstance(tree, list | tuple) else 0
