"""Compile every kernel that a question on a model can need, so that none waits for a compiler.

Each kernel is called once in each of its forms. Most are shared with other models of the size.
"""

import os
import random
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import call

import numpy as np

from cfaas_compute.arrays import DRAWS
from cfaas_compute.device import EDGES, Dual, zeros
from cfaas_compute.effects.contrast import ResidentModel
from cfaas_compute.effects.grouping import Grouping, GroupKey, sum_rows
from cfaas_compute.effects.rows import count_unusable, take_rows
from cfaas_compute.effects.sampling import Sample, add_draws
from cfaas_compute.jacobians.row_series import add_term
from cfaas_compute.scm import equations
from cfaas_compute.scm.constraints import Margins
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.formula import Expression
from cfaas_compute.scm.interpreter import operate
from cfaas_compute.scm.interventions import (
    DIRECTIONS,
    Action,
    AdditiveShift,
    Do,
    Scenario,
    act,
    differs,
    less_future,
)
from cfaas_compute.scm.lags import autoregress, distributed_lag
from cfaas_compute.scm.model import DistributedLag, Formula, Spillover
from cfaas_compute.scm.resident import STEP, Batch, Span
from cfaas_compute.scm.selection import Filter, Selection, but

MOST_THREADS = 4
"""XLA compiles outside the interpreter's lock, but tracing holds it, so more would only wait."""

Job = Callable[[], object]


def warm_up(
    resident: ResidentModel, shifts: Sequence[AdditiveShift], scenarios: int = 1, *, gradients: bool
) -> None:
    """`shifts` has one of each kind for each outcome that can have them."""
    jobs = list(_Warmer(resident, shifts, scenarios, gradients).jobs())
    # Replicas that share a cache of compiled kernels then share the work too.
    random.Random().shuffle(jobs)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), "compile") as threads:
        list(threads.map(call, jobs))


class _Warmer:
    def __init__(
        self,
        resident: ResidentModel,
        shifts: Sequence[AdditiveShift],
        scenarios: int,
        gradients: bool,
    ) -> None:
        self.resident, self.shifts, self.scenarios, self.gradients = (
            resident,
            shifts,
            scenarios,
            gradients,
        )
        self.table, self.model, step = (
            resident.table,
            resident.table.model,
            resident.table.factual.panel.step,
        )
        self.rows = Selection(slice(0, 1), (Filter.among(STEP, step, np.arange(2.0)),))
        keys = (
            GroupKey(STEP, step, 1),
            GroupKey(STEP, step, edges=np.zeros(1), kept=np.zeros(1, int)),
        )
        self.groupings = [Grouping(keys, 1), Grouping(keys, EDGES)]

    def jobs(self) -> Iterator[Job]:
        table, sampler, scenarios = self.table, self.resident.sampler, self.scenarios
        runs = [table.batch(slice(0, size), scenarios) for size in table.sizes]
        runs += [table.batch(slice(0, 1), scenarios, lagged=True)] if table.max_lag else []
        samples = [
            sampler.census(self.rows, scenarios, False),
            sampler.of_span(slice(0, 1), scenarios),
        ]
        for batch in runs:
            yield from self._rollout(batch, batch.zero)
            yield from self._sums(batch)
            if self.gradients:
                yield from self._rollout(batch, self._with_tangent(batch, DIRECTIONS))
            if not sampler.is_census(Selection(slice(0, batch.size)), batch.layout is not None):
                yield partial(sampler.reached, batch, self.rows.on(batch))
                samples += [
                    sampler.of_rows(batch, self.rows.on(batch), by)
                    for by in (None, *self.groupings)
                ]
            elif batch.layout:
                samples.append(sampler.census(self.rows, scenarios, True))
            if batch.layout:
                yield partial(take_rows, table.picked(np.zeros(1, int)).rows, batch.zero.value)
        for sample in {
            (one.batches[0].batch.size, one.batches[0].batch.layout is None): one for one in samples
        }.values():
            yield from self._sampled(sample)

    def _with_tangent(self, batch: Batch, directions: int) -> Dual:
        return Dual(batch.zero.value, zeros((directions, batch.scenarios, batch.size)))

    def _sums(self, batch: Batch) -> Iterator[Job]:
        for by in (None, *self.groupings):
            yield partial(sum_rows, batch, STEP, None, self.rows.on(batch), by)
        yield partial(count_unusable, batch.zero.value, self.rows.on(batch), np.int32(0))
        yield partial(differs, batch, STEP, batch.zero)
        for shift in self.shifts:
            yield partial(shift.touched, batch)

    def _sampled(self, sample: Sample) -> Iterator[Job]:
        batch = sample.batches[0].batch
        drawn = self._with_tangent(batch, DRAWS)
        yield from self._rollout(batch, batch.zero, is_sample=True)
        yield from self._rollout(batch, drawn, is_sample=True)
        yield partial(sum_rows, batch, STEP, None, self.rows.on(batch))
        for by in (None, *self.groupings):
            yield partial(add_draws, None, sample.batches[0], drawn, by)

    def _rollout(self, batch: Batch, dual: Dual, is_sample: bool = False) -> Iterator[Job]:
        """The kernels from an action to a margin, on values that are like `dual`."""
        model, mask, plain = self.model, self.rows.on(batch), dual.tangent is None
        in_draws, modes = (
            is_sample and not plain,
            [False, True] if is_sample and plain else [is_sample],
        )
        if not in_draws:
            yield from self._actions(batch, plain)
            for term in (
                term for its in self.resident.series.expansions.values() for term in its.terms
            ):
                if plain or any(
                    not self.resident.levers.isdisjoint(model.lags[d]) for d in term.axes
                ):
                    yield partial(add_term, batch, term, dual, [dual] * len(term.axes))
        if not is_sample:
            rule = Expression("<", (Expression("name", value=model.order[0]),) * 2)
            yield partial(Margins(batch, lambda _: dual, mask).tightest, rule, moved_only=True)
        yield partial(equations.where_acted, mask, dual, dual)
        for shift in self.shifts if plain or in_draws else ():
            yield partial(shift.on, batch, in_draws)
        for name, node in model.nodes.items():
            changed = dict.fromkeys(node.inputs, dual)
            if isinstance(node, DistributedLag):
                if batch.layout:
                    yield partial(distributed_lag, batch, name, node, dual)
            elif isinstance(node, Formula):
                if changed:
                    yield partial(equations.formula_values, batch, name, node, changed, in_draws)
            elif isinstance(node, Spillover):
                action = Action(node.source, "shift", 0.0, self.rows)
                along = [] if plain or in_draws else [action]
                yield partial(
                    act, batch, [Scenario(((action,),))], with_draws=in_draws, along=along
                )
                yield partial(but, mask, mask)
            else:
                for drawn in modes:
                    yield from self._mechanism(batch, name, dual, drawn)

    def _actions(self, batch: Batch, plain: bool) -> Iterator[Job]:
        one_of_each = {domain.is_bounded: name for name, domain in self.model.domains.items()}
        for name in one_of_each.values():
            action = Action(name, "set", np.zeros(1), self.rows)
            yield partial(act, batch, [Scenario(((action,),))], along=[] if plain else [action])
        if plain and self.table.history < self.table.factual.rows:
            planned = Action(name, "set", np.zeros((1, 1)), self.rows)
            yield partial(act, batch, [Scenario(((planned,),))])
            future = zeros((self.table.future_size,))
            yield partial(less_future, batch, batch.zero.value, future, 0, self.rows.on(batch))
        yield partial(zeros, (DIRECTIONS, 2, batch.scenarios))
        if plain:
            yield partial(operate, batch, "+", self.rows.on(batch), batch.recorded(STEP))
        else:
            yield partial(
                operate, batch, "+", self.rows.on(batch), self._with_tangent(batch, DIRECTIONS)
            )

    def _mechanism(self, batch: Batch, name: str, dual: Dual, drawn: bool) -> Iterator[Job]:
        mechanism = self.model.mechanisms[name]
        if mechanism.inputs and (drawn or isinstance(batch.rows, Span)):
            yield partial(
                Exact(self.model, drawn).shift, batch, name, dict.fromkeys(mechanism.inputs, dual)
            )
        yield partial(equations.outcome_values, batch, name, dual, drawn)
        if self.shifts or name in self.table.factual.averaged:
            yield partial(equations.shifted_values, batch, name, dual, dual)
        if any(
            self.model.is_learned_binary(cause) for cause in self.model.lags[name].keys() - {name}
        ):
            yield partial(equations.add_weighed, batch, name, dual, dual, [(dual, 1.0)], 1)
        if mechanism.max_lag and batch.layout:
            for do in (None, Do(batch.zero, self.rows.on(batch))):
                yield partial(autoregress, batch, name, dual, drawn, do)
