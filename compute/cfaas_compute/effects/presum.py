"""Precompute a model's prefix sums: moves from every row's series, and draws from a sample."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats, Ints, sum_by
from cfaas_compute.device import fetch
from cfaas_compute.effects.contrast import ResidentModel
from cfaas_compute.effects.grouping import MOST_GROUPS, Grouping, GroupKey, sum_rows
from cfaas_compute.jacobians.build import MOST_LEVELS, axis_for
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.prefix_sums import MainEffectSums, PrefixSums, distance
from cfaas_compute.scm.counterfactual import predict
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.interventions import Action, Kind, Scenario, act
from cfaas_compute.scm.resident import FEW_ROWS, STEP, Batch
from cfaas_compute.scm.selection import Selection

Names = tuple[str, ...]

SAMPLED_ROWS = 4 * FEW_ROWS
"""The rows that give the draws. A smaller table is quick to answer for row by row."""
BLOCK_ROWS = 64
"""The sums then take about a tenth of the room that the series do."""
LONG_BLOCKS = 128
"""Each has about 32 sampled rows."""
MOST_LEVERS = 16
"""With more, summing every lever's draws would take longer than the rest of the fit."""
TERMS: dict[Kind, int] = {"set": 24, "shift": 9, "scale": 9}
"""A shift or a scale averages over the rows' values, which smooths it. A set value does not, and
takes more nodes than any series has, so that they see its error between its own."""
SCALES = [0.5, 2.0]
"""A wider range would need more terms, and the rare question past it can go row by row."""


def presum(resident: ResidentModel, counted: Mapping[Names, Selection]) -> tuple[PrefixSums, ...]:
    """For each set of names, over its `counted` rows, and the levers that act within a step."""
    if resident.table.history <= SAMPLED_ROWS:
        return ()
    builder, model = SumsBuilder(resident, counted), resident.table.model
    found: dict[Names, dict[tuple[str, Kind], MainEffectSums]] = {names: {} for names in counted}
    for lever in sorted(resident.levers):
        served = [
            names
            for names in counted
            if any(lever in model.lags[name] for name in names)
            if not (model.max_lag({lever}, [*names]) or model.spills({lever}))
            if all(resident.series.covers(name, {lever}) for name in names)
        ]
        for kind, axis in _axes(resident.table.factual, lever).items() if served else ():
            for names, sums in builder.main_effects(lever, kind, axis, served).items():
                if np.isfinite(sums.moves).all():
                    found[names][lever, kind] = sums
    return tuple(builder.prefix_sums(names, its) for names, its in found.items())


@dataclass(frozen=True, eq=False)
class SumsBuilder:
    resident: ResidentModel
    counted: Mapping[Names, Selection]

    def prefix_sums(
        self, names: Names, found: dict[tuple[str, Kind], MainEffectSums]
    ) -> PrefixSums:
        step, mask = self._step, self.counted[names].on(self._batch)
        recorded = [sum_rows(self._batch, name, None, mask, self._blocks)[:, 0] for name in names]
        edges = np.r_[step.searchsorted(self._first_steps), len(step)]
        importance = self.resident.sampler.importance[self._sample[0]]
        sampled = _running(self._by_long_block(names, importance[:, None]))[:, 0]
        return PrefixSums(
            names, edges, _running(np.column_stack(recorded)), self._long_edges, sampled, found
        )

    def main_effects(
        self, lever: str, kind: Kind, axis: Axis, served: list[Names]
    ) -> dict[Names, MainEffectSums]:
        # A node at no change at all would give 0 / 0.
        amounts = [
            a + 1e-5 * np.ptp(axis.nodes) * (abs(distance(kind, a)) < 1e-9) for a in axis.nodes
        ]
        far = np.array([distance(kind, amount) for amount in amounts])
        everything = Selection(slice(0, self.resident.table.history))
        scenarios = [Scenario(((Action(lever, kind, float(a), everything),),)) for a in amounts]
        moves = [self._moves(scenario, served) for scenario in scenarios]
        drawn = [
            self._draws(one, served)
            for one in scenarios
            if len(self.resident.levers) <= MOST_LEVERS
        ]
        found = {}
        for names in served:
            terms = np.stack([its[names] for its in moves], axis=-1) / far @ axis.interpolation.T
            draws = errors = None
            if drawn:
                at_nodes = _running(np.stack([its[names] for its, _ in drawn], axis=-1)) / far
                draws = (at_nodes[:, :, :DRAWS] @ axis.interpolation.T).astype(np.float32)
                errors = np.stack([at_nodes[:, :, DRAWS], at_nodes[:, :, DRAWS + 1] / far], axis=-1)
            reaching = {cause for name in names for cause in self.resident.table.model.lags[name]}
            clipped = tuple(tuple(sorted(reaching & its)) for _, its in drawn)
            is_finite = draws is not None and np.isfinite(draws).all()
            found[names] = MainEffectSums(
                axis, _running(terms), draws if is_finite else None, errors, clipped
            )
        return found

    def _moves(self, scenario: Scenario, served: list[Names]) -> dict[Names, Floats]:
        """[block, name]."""
        batch = self._batch
        found = predict(batch, act(batch, [scenario]), self.resident.series)

        def moved(name: str, rows: Selection) -> Floats:
            return sum_rows(batch, name, found.changed(name), rows.on(batch), self._blocks)[:, 1]

        return {
            names: np.column_stack([moved(n, self.counted[names]) for n in names])
            for names in served
        }

    def _draws(
        self, scenario: Scenario, served: list[Names]
    ) -> tuple[dict[Names, Floats], set[str]]:
        """[long block, name, draws + the series' error + its variance], and what was clipped."""
        exact, weights = Exact(self.resident.table.model, with_draws=True), self._sample[1]
        parts: dict[str, list[Floats]] = {name: [] for names in served for name in names}
        clipped = set()
        for batch in self._sampled_batches:
            intervention = act(batch, [scenario])
            drawn, rough = (
                predict(batch, intervention, how) for how in (exact, self.resident.series)
            )
            for name, its in parts.items():
                found = drawn.values(name)
                draws = (
                    np.zeros((DRAWS, batch.size))
                    if found.tangent is None
                    else fetch(found.tangent)[:, 0]
                )
                its.append(
                    np.vstack([draws, fetch(found.value) - fetch(rough.values(name).value)]).T
                )
            clipped |= {name for name, flags in drawn.clipped if fetch(flags)[0]}
        rows = {name: np.vstack(its)[: len(weights)] for name, its in parts.items()}
        rows = {
            name: np.column_stack([its, its[:, -1] ** 2 * (weights - 1)])
            for name, its in rows.items()
        }
        sums = {
            names: np.stack([self._by_long_block(names, rows[n]) for n in names], axis=1)
            for names in served
        }
        return sums, clipped

    def _by_long_block(self, names: Names, values: Floats) -> Floats:
        """The weighted sums of `values` [sampled rows, width]."""
        (rows, weights), mask = self._sample, self.counted[names].mask
        values = values if mask is None else np.where(mask[rows, None], values, 0)
        blocks = self._long_edges.searchsorted(rows, "right") - 1
        return sum_by(blocks, values * weights[:, None], LONG_BLOCKS)

    @cached_property
    def _sample(self) -> tuple[Ints, Floats]:
        return self.resident.sampler.first_rows(self.resident.table.history, SAMPLED_ROWS)

    @cached_property
    def _sampled_batches(self) -> list[Batch]:
        return list(map(self.resident.table.picked, self._sample[0].reshape(-1, FEW_ROWS)))

    @cached_property
    def _batch(self) -> Batch:
        return self.resident.table.batch(slice(0, self.resident.table.history))

    @property
    def _step(self) -> Ints:
        return self.resident.table.factual.panel.step[: self.resident.table.history]

    @cached_property
    def _first_steps(self) -> Ints:
        """A step that holds a cut is a block of its own, so a window cuts only small blocks."""
        cut = self._step[:: max(BLOCK_ROWS, 2 * len(self._step) // MOST_GROUPS + 1)]
        return np.unique(np.r_[cut, np.minimum(cut + 1, self._step[-1])])

    @cached_property
    def _blocks(self) -> Grouping:
        key = GroupKey(STEP, self._step, edges=self._first_steps.astype(float))
        return Grouping((key,), len(self._first_steps))

    @cached_property
    def _long_edges(self) -> Ints:
        return np.arange(LONG_BLOCKS + 1) * self.resident.table.history // LONG_BLOCKS


def _running(blocks: Floats) -> Floats:
    return np.concatenate([np.zeros_like(blocks[:1]), blocks.cumsum(axis=0)])


def _axes(factual: Factual, name: str) -> dict[Kind, Axis]:
    """The amounts that keep every row within the lever's own series."""
    axis, values = axis_for(factual, name), factual.values[name]
    if axis.discrete:
        return {"set": axis} if axis.terms <= MOST_LEVELS else {}
    low, high = float(values.min()), float(values.max())
    ratios = np.sort([[axis.low / end, axis.high / end] for end in (low, high) if end] + [SCALES])
    found: dict[Kind, Axis] = {
        "set": axis.with_terms(TERMS["set"]),
        "shift": Axis(axis.low - low, axis.high - high, TERMS["shift"]),
        "scale": Axis(float(ratios[:, 0].max()), float(ratios[:, 1].min()), TERMS["scale"]),
    }
    # Rows that were recorded outside the lever's bounds would be held at them.
    is_inside = axis.low <= low and high <= axis.high
    return {kind: its for kind, its in found.items() if its.high > its.low and is_inside}
