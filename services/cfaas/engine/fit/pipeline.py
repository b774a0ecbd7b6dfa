"""A fit: learn mechanisms and events, add the future, precompute the Jacobians and check it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl
from threadpoolctl import threadpool_limits

from cfaas.engine.answer.aggregation import Aggregation
from cfaas.engine.fit.distributions import fit_noises
from cfaas.engine.fit.events.joint import NoMemory, fit_jointly
from cfaas.engine.fit.events.recording import record, with_sensitivities
from cfaas.engine.fit.forecasting import add_future
from cfaas.engine.fit.health import check_model, recheck_table
from cfaas.engine.fit.knowledge import find_ties
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.reading import read_for_fit
from cfaas.engine.fit.trials import weigh_trials
from cfaas.engine.fit.warm_start import NeedsFullRefit, WarmStart, WarmStartLearner
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.engine.ports import EventSource
from cfaas.engine.targeting.health import check_variation
from cfaas.engine.training_summary import TrainingSummary
from cfaas.messages import say
from cfaas.schemas.spec import Spec
from cfaas_compute.device import limit_programs
from cfaas_compute.effects.presum import presum
from cfaas_compute.effects.sampling import row_importance
from cfaas_compute.jacobians.build import expand, extend_expansion
from cfaas_compute.jacobians.prefix_sums import PrefixSums
from cfaas_compute.jacobians.row_series import Expansion
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.selection import Selection

Progress = Callable[[float, str], None]


def fit_model(
    spec: Spec,
    table: pl.DataFrame,
    progress: Progress | None = None,
    memory: EventSource | None = None,
    sibling: Fitted | None = None,
    *,
    parallel: ParallelMap = map,
    earlier: Fitted | None = None,
) -> Fitted:
    """`sibling` lends its event types.

    If the table has gained only a few rows since the `earlier` model, what that learned is kept.
    """
    table, report = table[spec.table_columns], progress or (lambda *_: None)
    limit_programs()
    # The matrices are small, so more threads only wait for each other and slow the Gateway.
    with threadpool_limits(1):
        fit = _Fit(
            Learner(*read_for_fit(spec, table)), report, memory or NoMemory(), sibling, parallel
        )
        training = TrainingSummary.of(fit.blank, fit.memory.declared)
        if earlier and (warm_start := WarmStart.of(earlier, fit.blank, training)):
            with suppress(NeedsFullRefit):
                return replace(fit, warm_start=warm_start).run(earlier.training)
        return fit.run(training)


@dataclass(frozen=True)
class _Fit:
    blank: Learner
    """The table's arrays. Each pass learns on a copy."""
    report: Progress
    memory: EventSource
    sibling: Fitted | None
    parallel: ParallelMap
    warm_start: WarmStart | None = None

    def run(self, training: TrainingSummary | None) -> Fitted:
        spec, report = self.blank.frame.spec, self.report
        earlier = self.warm_start.earlier if self.warm_start else None
        joint = fit_jointly(self._learner, self.memory, lambda at, stage: report(at / 2, stage))
        report(0.5, say("Weighing the events"))
        lenders = (other.fitted_events if other else None for other in (self.sibling, earlier))
        learner, fitted_events = joint.learner, record(joint, *lenders)
        trials = [] if earlier else weigh_trials(learner)
        propensities = {
            lever: propensity
            for lever in spec.named("lever")
            if (propensity := learner.propensity(lever))
        }

        report(0.55, "Forecasting")
        factual, forecast = add_future(learner, fitted_events)
        draft = Fitted(
            frame=replace(learner.frame, periods=tuple(its.period for its in learner.seasons)),
            factual=factual,
            expansions=self._expansions(factual),
            prefix_sums=(),
            importance=row_importance(factual, spec.named("lever")),
            forecast=forecast,
            noises=fit_noises(learner, factual, forecast),
            propensities=propensities,
            collinear_inputs=(earlier or learner).collinear_inputs
            if spec.experiments
            else learner.collinear_inputs,
            doubts=earlier.doubts if earlier else learner.doubts,
            weak_instruments=learner.weak_instruments,
            ties=find_ties(learner),
            checks=[],
            fitted_events=fitted_events,
            training=training,
        )
        report(0.9, say("Summing the Jacobians"))
        prefix_sums, resident = _prefix_sums(draft), draft.resident
        report(0.98, say("Checking the model"))
        if earlier:
            checks = recheck_table(learner, earlier.checks)
        else:
            checks = [*check_model(learner, propensities, resident), *trials]
            draft.checks.extend(checks)  # They name the clusters.
            checks += check_variation(draft)
        outcomes = spec.outcomes_in_order()
        fitted_events = with_sensitivities(fitted_events, resident.table, outcomes)
        return replace(draft, prefix_sums=prefix_sums, checks=checks, fitted_events=fitted_events)

    def _learner(self) -> Learner:
        frame, grid, values = self.blank.frame, self.blank.grid, dict(self.blank.values)
        frame = replace(frame, columns=dict(frame.columns), missing=dict(frame.missing))
        if self.warm_start:
            return WarmStartLearner(frame, grid, values, self.parallel, warm_start=self.warm_start)
        return Learner(frame, grid, values, self.parallel)

    def _expansions(self, factual: Factual) -> dict[str, Expansion]:
        spec, learned, found = self.blank.frame.spec, factual.model.mechanisms, {}
        levers, conditions = set(spec.named("lever")), set(spec.named("condition"))
        for done, name in enumerate(learned):
            self.report(
                0.65 + 0.25 * done / len(learned),
                say("Precomputing the Jacobians of {name}", name=owner(name)),
            )
            if kept := self.warm_start:
                earlier = kept.earlier.expansions[name]
                found[name] = extend_expansion(factual, name, earlier, kept.places, self.parallel)
            else:
                found[name] = expand(factual, name, levers, conditions, self.parallel)
        return found


def _prefix_sums(draft: Fitted) -> tuple[PrefixSums, ...]:
    """For each outcome, of the names that its own aggregate sums."""
    history = Selection(draft.selector.window(None))
    summed = (Aggregation.of(draft, name, None) for name in draft.spec.outcomes_in_order())
    return presum(
        draft.resident, {tuple(its.names): its.rows_of(draft.selector, history) for its in summed}
    )
