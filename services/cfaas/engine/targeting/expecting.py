"""Expected outcomes on a model's own rows, and the questions that have none."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats, Ints, evenly
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.simulation.forcing import Forced, Forcing
from cfaas_compute.simulation.rows import SimulatedRows
from cfaas_compute.simulation.stochastic import Durations
from cfaas_compute.targeting.expectation import Causes, Expectation, Values

CHUNK_ROWS = 4096
DONORS = 16
"""The table's rows whose values stand in for an unknown cell."""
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
    unknown: Mapping[str, Flags] | None = None,
) -> Iterator[list[Values]]:
    """Under each arm, for one run of the `rows` after another.

    Cells that are `unknown` [all rows] take the values of donors. No lag may read them.
    """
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
    donors = donors_of(fitted, unknown) if unknown else rows

    def with_values_of(at: Ints, givers: Ints) -> list[Values]:
        some = causes(source[at])
        given = {
            name: np.where(its[source[at]], fitted.factual.values[name][givers], some.values[name])
            for name, its in (unknown or {}).items()
        }
        some = replace(some, values={**some.values, **given})
        return [expectation.of(some, _part(its, at)) for its in forcings]

    for at in (places[start : start + CHUNK_ROWS] for start in range(0, len(rows), CHUNK_ROWS)):
        if should_stop():
            raise TimeoutError
        if whole:
            yield [{name: its[:, at] for name, its in arm.items()} for arm in whole]
        elif unknown:
            is_doubted = np.any([its[source[at]] for its in unknown.values()], axis=0)
            yield over_donors(with_values_of, at, is_doubted, donors)
        else:
            yield with_values_of(at, source[at])


def donors_of(fitted: Fitted, names: Iterable[str]) -> Ints:
    rows = np.arange(fitted.frame.rows)
    complete = rows[np.all([rows >= 0, *map(fitted.frame.known, names)], axis=0)]
    rows = complete if len(complete) else rows
    return np.resize(rows[evenly(len(rows), DONORS)], DONORS)


def over_donors(
    arms: Callable[[Ints, Ints], list[Values]], at: Ints, is_doubted: Flags, donors: Ints
) -> list[Values]:
    """The `arms` of some rows, each with a donor. Values get a further draw for each donor."""
    found, doubted = arms(at, np.full(len(at), donors[0])), np.flatnonzero(is_doubted)
    each = len(doubted) and arms(np.tile(at[doubted], DONORS), np.repeat(donors, len(doubted)))
    for place, arm in enumerate(found):
        for name, its in arm.items():
            arm[name] = _averaged(its, each[place][name] if each else None, doubted)
    return found


def _averaged(plain: Floats, each: Floats | None, doubted: Ints) -> Floats:
    """`each` [width, donor · doubted] in the place of the doubted rows of `plain` [width, rows]."""
    found = np.vstack([plain, np.repeat(plain[:1], DONORS, axis=0)])
    if each is not None:
        each = each.reshape(len(each), DONORS, -1)
        mean = each.mean(axis=1)
        found[:, doubted] = np.vstack([mean, mean[0] + (each[0] - mean[0]) / np.sqrt(DONORS)])
    return found


def _part(forcing: Forcing, at: Ints) -> Forcing:
    forced = {name: Forced._make(one[at] for one in its) for name, its in forcing.forced.items()}
    return Forcing(forced, {name: its[:, at] for name, its in forcing.shifts.items()})
