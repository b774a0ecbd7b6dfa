"""Sum what each member of a batch does to some outcomes, against one baseline, with draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.effects.estimate import Run, Totals, max_lag_of
from cfaas_compute.effects.sampling import Sample, sample_rows
from cfaas_compute.scm.counterfactual import Exact, Shifter
from cfaas_compute.scm.interventions import Scenario, Selection
from cfaas_compute.searches.batch import Batch, Member, with_member

POOL_ROWS = 4096
"""The sample is drawn from this many rows, unless lags need the rows between them."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Each member takes the place of a group."""

    totals: dict[str, Totals]
    errors: dict[str, Floats]
    """Bounds on how far each member's move may be from the exact one."""
    clipped: dict[str, Flags]


@dataclass(frozen=True, eq=False)
class Totaller:
    """`shifter` moves every row. `judge` moves a sample exactly, for the draws and the errors."""

    batch: Batch
    baseline: Scenario
    names: list[str]
    rows: Ints
    shifter: Shifter
    judge: Exact
    sampled_rows: int
    probes: Sequence[Member]
    """The sample follows their moves, so a member's figures do not depend on its company."""

    def tally(self, members: Sequence[Member]) -> Tally:
        sample, count = self._sample, len(members)
        sums: dict[str, list[Floats]] = {name: [] for name in self.names}
        sampled: dict[str, list[Floats]] = {name: [] for name in self.names}
        clipped: dict[str, Flags] = {}
        done = 0
        for stack in self.batch.stacks(members, self.names, self.rows, self.shifter):
            for name in self.names:
                moves = stack.moves(name)[..., 0]
                sums[name].append(moves.sum(axis=1))
                sampled[name].append(moves[:, sample.places])
            for name, flags in stack.clipped_in.items():
                clipped.setdefault(name, np.zeros(count, bool))[done : done + len(flags)] = flags
            done += stack.copies
        exact, deviations = self._judged(members)
        totals, errors = {}, {}
        for name in self.names:
            before = self._before[name]
            judged = self._judged_baseline.move(name)
            misses = exact[name] - np.vstack(sampled[name]) - (judged[:, 0] - before[sample.places])
            errors[name] = np.array([sample.bound(miss) for miss in misses])
            totals[name] = Totals(
                np.full(count, len(self.rows), float),
                np.full(count, self.batch.factual.values[name][self.rows].sum()),
                before.sum() + np.tile(_deviations(judged[None], sample), (count, 1)),
                np.concatenate(sums[name])[:, None] + deviations[name],
            )
        return Tally(totals, errors, clipped)

    def _judged(self, members: Sequence[Member]) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """The exact moves [member, sampled row], and the deviations of their sums."""
        exact: dict[str, list[Floats]] = {name: [] for name in self.names}
        deviations: dict[str, list[Floats]] = {name: [] for name in self.names}
        rows = self.rows[self._sample.places]
        for stack in self.batch.stacks(members, self.names, rows, self.judge):
            for name in self.names:
                moves = stack.moves(name)
                exact[name].append(moves[..., 0].copy())
                deviations[name].append(_deviations(moves, self._sample))
        return (
            {name: np.vstack(parts) for name, parts in exact.items()},
            {name: np.vstack(parts) for name, parts in deviations.items()},
        )

    @cached_property
    def _before(self) -> dict[str, Floats]:
        run = Run(self.batch.factual, self.baseline, self.names, self.rows, self.shifter)
        return {name: run.move(name)[:, 0] for name in self.names}

    @cached_property
    def _judged_baseline(self) -> Run:
        rows = self.rows[self._sample.places]
        return Run(self.batch.factual, self.baseline, self.names, rows, self.judge)

    @cached_property
    def _sample(self) -> Sample:
        factual, count = self.batch.factual, len(self.rows)
        changed = with_member(self.batch.base, self.probes[0]).changed | self.baseline.changed
        max_lag = max_lag_of(factual, changed, self.names)
        pool = Selection(slice(0, count)).some(count if max_lag else POOL_ROWS)
        rows, sizes = self.rows[pool], np.full(len(pool), 1 / len(pool))
        if count > self.sampled_rows:
            for stack in self.batch.stacks(self.probes, self.names, rows, self.shifter):
                for name in self.names:
                    moves = stack.moves(name)[..., 0] - self._before[name][pool]
                    gaps = np.nan_to_num(np.abs(moves))
                    shares = gaps / (gaps.sum(axis=1, keepdims=True) + 1e-300)
                    sizes += 2 * shares.sum(axis=0) / len(self.probes)
        drawn = sample_rows(factual.panel, rows, sizes, [], max_lag, self.sampled_rows)
        return Sample(pool[drawn.places], drawn.weights * (count / len(pool)))


def _deviations(moves: Floats, sample: Sample) -> Floats:
    """From [member, sampled row, width] to [member, 1 + DRAWS], whose first column is 0."""
    sums = sample.weights @ moves
    return np.asarray(sums - sums[:, :1] + np.zeros(1 + DRAWS))
