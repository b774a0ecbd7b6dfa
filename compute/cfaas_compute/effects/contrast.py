"""What an effect is of: some sums over some rows, under a scenario against a baseline."""

from dataclasses import dataclass
from functools import cached_property

from jax import Array

from cfaas_compute.device import is_cpu
from cfaas_compute.effects.grouping import Grouping, sum_rows
from cfaas_compute.effects.sampling import IMPORTANCE, Sample, Sampler
from cfaas_compute.jacobians.prefix_sums import PrefixSums
from cfaas_compute.jacobians.row_series import RowSeries
from cfaas_compute.scm.interventions import Action, Scenario, act, differs
from cfaas_compute.scm.resident import Batch, DeviceTable
from cfaas_compute.scm.selection import Selection, all_of, any_of, but


def scenarios_at_once() -> int:
    """A GPU is filled by many. On a CPU they take as long together as one by one."""
    return 1 if is_cpu() else 8


@dataclass(frozen=True, eq=False)
class ResidentModel:
    """All that the estimator reads."""

    table: DeviceTable
    sampler: Sampler
    series: RowSeries
    prefix_sums: dict[tuple[str, ...], PrefixSums]
    levers: frozenset[str]


@dataclass(frozen=True, eq=False)
class Contrast:
    """It serves every scenario that has the structure of `like`, `scenarios` at a time."""

    resident: ResidentModel
    names: list[str]
    chosen: Selection
    measured: Selection
    """The chosen rows that have all the names."""
    baseline: Scenario
    like: Scenario
    scenarios: int = 1
    as_presummed: bool = True
    """Whether it treats rows with a blank as the prefix sums do."""

    @cached_property
    def changed(self) -> set[str]:
        return self.baseline.changed | self.like.changed

    @cached_property
    def is_compared(self) -> bool:
        """Whether the arms can differ. Both have the earlier stages, which are assumptions."""
        acts = self.baseline.stages[-1] or self.like.stages[-1]
        return bool(acts) or self.like.additive_shifts != self.baseline.additive_shifts

    @cached_property
    def lagged(self) -> bool:
        return self.resident.table.model.max_lag(self.changed, self.names) > 0

    @cached_property
    def batch(self) -> Batch:
        """It holds every measured row, and their history."""
        return self.resident.table.batch(self.measured.span, self.scenarios, lagged=self.lagged)

    @cached_property
    def prefix_sums(self) -> PrefixSums | None:
        """If the rows are a window of history, and the arms only act, on all of it."""
        arms, chosen = (self.baseline, self.like), self.chosen
        if (
            chosen.filters
            or chosen.span.stop > self.resident.table.history
            or not self.as_presummed
        ):
            return None
        if any(
            arm.additive_shifts or not all(one.on.covers(chosen) for one in arm.actions)
            for arm in arms
        ):
            return None
        sums = self.resident.prefix_sums.get(tuple(self.names))
        return sums if sums and sums.serves(self.baseline.actions) else None

    def has_stored_draws(self, scenario: Scenario) -> bool:
        """A few rows are better rolled out in full."""
        sums, span = self.prefix_sums, self.measured.span
        if sums is None or self.resident.sampler.is_census(self.measured, lagged=False):
            return False
        return all(sums.has_draws(arm.actions, span) for arm in (self.baseline, scenario))

    @cached_property
    def importance(self) -> float:
        """Of the measured rows."""
        if not self.measured.filters:
            return self.resident.sampler.importance_of(self.measured.span)
        return float(sum_rows(self.batch, IMPORTANCE, None, self.measured.on(self.batch))[0, 0])

    @cached_property
    def recorded(self) -> dict[str, float]:
        """Each name's sum."""
        mask = self.measured.on(self.batch)
        return {name: float(sum_rows(self.batch, name, None, mask)[0, 0]) for name in self.names}

    @cached_property
    def sample(self) -> Sample:
        sampler = self.resident.sampler
        if sampler.is_census(self.measured, self.lagged):
            return sampler.census(self.measured, self.scenarios, self.lagged)
        if self._acts_on_all and not (self.measured.filters or self.lagged):
            return sampler.of_span(self.measured.span, self.scenarios)
        return self._sampled(None)

    def sample_by(self, grouping: Grouping) -> Sample:
        if self.sample.importance is None:
            return self.sample
        return self._sampled(grouping)

    def _sampled(self, by: Grouping | None) -> Sample:
        """Rivals are a stratum of their own, which would otherwise crowd out the rows acted on."""
        sampler = self.resident.sampler
        found = sampler.of_rows(self.batch, self._eligible, by)
        if self._acts_on_all or not self.resident.table.model.spills(self.changed):
            return found
        rivals = sampler.of_rows(self.batch, but(self.measured.on(self.batch), self._eligible), by)
        assert found.importance is not None and rivals.importance is not None
        return Sample([*found.batches, *rivals.batches], found.importance + rivals.importance)

    @cached_property
    def _acts_on_all(self) -> bool:
        """Whether no scan is needed to find the rows on which the two arms may differ."""
        compared = [*self.baseline.stages[-1], *self.like.stages[-1]]
        return not self.is_compared or any(
            self._is_plain(one) and one.on.covers(self.measured) for one in compared
        )

    def _is_plain(self, action: Action) -> bool:
        """Importance already favours the rows that such a change moves, whatever its amount."""
        assumed = {one.name for stage in self.like.stages[:-1] for one in stage}
        is_number = isinstance(action.amount, float)
        return action.name in assumed or (is_number and action.name in self.resident.levers)

    @cached_property
    def _eligible(self) -> Array:
        batch, touched = self.batch, []
        if self._acts_on_all:
            return self.measured.on(batch)
        for arm, other in ((self.baseline, self.like), (self.like, self.baseline)):
            touched += [action.on.on(batch) for action in arm.stages[-1] if self._is_plain(action)]
            if scanned := {one.name for one in arm.stages[-1] if not self._is_plain(one)}:
                done = act(batch, [Scenario(arm.stages)])
                touched += [differs(batch, name, done.values(batch, name)) for name in scanned]
            for name, shift in arm.additive_shifts.items():
                if shift != other.additive_shifts.get(name):
                    touched.append(shift.touched(batch))
        reached = self.resident.sampler.reached(batch, any_of(touched))
        return all_of([self.measured.on(batch), reached])
