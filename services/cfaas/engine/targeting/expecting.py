"""Expected outcomes on a model's own rows, and the questions that have none."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Ints
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.simulation.forcing import Forced, Forcing
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Durations
from cfaas_compute.targeting.expectation import Causes, Expectation, Values

CHUNK_ROWS = 4096
MOST_BRANCHES = 200
MOST_LINKED_ROWS = 500_000
"""Rows that lags or rivals join are held at once, in every draw."""


def expectation_of(fitted: Fitted, names: Sequence[str], with_draws: bool = True) -> Expectation:
    return Expectation(fitted.stochastic, names, frozenset(fitted.spec.named("lever")), with_draws)


def check_expectable(plan: ResolvedQuestion) -> None:
    lifetime, names = plan.fitted.frame.lifetime, plan.aggregation.names
    if plan.aggregation.level is not None:
        detail = say("An expected effect is one on a mean or a sum. Ask a question for a quantile.")
        raise InvalidInput(detail, pointer="/aggregate")
    if plan.follows_lives or (isinstance(lifetime, Durations) and lifetime.outcome in plan.causes):
        detail = say(
            "This depends on how long each entity lasts, which one row does not show. Ask a"
            " question"
            " with 'within' and 'group_by'."
        )
        raise InvalidInput(detail, code="unsupported", pointer="/outcome")
    branches = expectation_of(plan.fitted, names).branches
    if math.prod(branches.values()) > MOST_BRANCHES:
        detail = say(
            "The mean of '{outcome}' depends on the joint noise of {names}. Ask a question with"
            " 'group_by', which simulates it.",
            outcome=plan.outcome,
            names=", ".join(map(owner, branches)),
        )
        raise InvalidInput(detail, code="unsupported", pointer="/outcome")


def expected_on(
    expectation: Expectation,
    fitted: Fitted,
    arms: Sequence[Scenario],
    rows: Ints,
    should_stop: Stop = bool,
) -> Iterator[list[Values]]:
    """Under each arm, for one run of the `rows` after another."""
    model, panel, names = fitted.model, fitted.factual.panel, list(expectation.names)
    changed = set().union(*(arm.changed for arm in arms))
    source, places, max_lag = *np.unique(rows, return_inverse=True), model.max_lag(changed, names)
    if max_lag:
        source = np.arange(
            panel.between(int(panel.step[source[0]]) - max_lag, 0).start, source[-1] + 1
        )
        source = source[np.isin(panel.unit[source], panel.unit[rows])]
        places = source.searchsorted(rows)
    if (max_lag or model.spills(changed)) and len(source) > MOST_LINKED_ROWS:
        detail = say(
            "Lags or rivals join {rows:,} rows here, and the limit is {most:,}. Ask about fewer.",
            rows=len(source),
            most=MOST_LINKED_ROWS,
        )
        raise InvalidInput(detail, code="too_many_rows")
    none: Flags = np.zeros(len(source), bool)
    held = SimulatedRows(
        fitted.stochastic, source, panel.step[source], panel.unit[source], none, 1.0 - none, source
    )
    forcings = [
        Forcing.of(fitted.resident.table, arm, held, expectation.with_draws) for arm in arms
    ]
    read = {cause for name in names for cause in model.lags[name]}

    def causes(at: Ints) -> Causes:
        values = {name: fitted.factual.values[name][at] for name in read}
        return Causes(values, at, held.tracks if max_lag else None)

    whole = [expectation.of(causes(source), its) for its in forcings] if max_lag else []
    for at in (places[start : start + CHUNK_ROWS] for start in range(0, len(rows), CHUNK_ROWS)):
        if should_stop():
            raise TimeoutError
        if whole:
            yield [{name: its[:, at] for name, its in arm.items()} for arm in whole]
        else:
            some = causes(source[at])
            yield [expectation.of(some, _part(its, at)) for its in forcings]


def _part(forcing: Forcing, at: Ints) -> Forcing:
    forced = {name: Forced._make(one[at] for one in its) for name, its in forcing.forced.items()}
    return Forcing(forced, {name: its[:, at] for name, its in forcing.shifts.items()})
