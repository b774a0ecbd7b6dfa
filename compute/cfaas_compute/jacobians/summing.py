"""Precompute an outcome's block sums from its series."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.jacobians.build import MOST_LEVELS, MOST_PAIRS, TOLERANCE, axis_for
from cfaas_compute.jacobians.chebyshev import Axis
from cfaas_compute.jacobians.prefix_sums import (
    STRETCHES,
    Interplay,
    Key,
    Knob,
    Sums,
    distance,
    even_edges,
)
from cfaas_compute.jacobians.row_series import Series
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.counterfactual import Evaluator, Exact, Forced, Rollout, Rows, Shifter, World
from cfaas_compute.scm.interventions import Kind

FEWEST_ROWS = 512
SAMPLED_ROWS = 32
TERMS = {"set": 16, "shift": 9, "scale": 9}
ROUGH_TERMS = {"set": 7, "shift": 4, "scale": 4}
NEAR_ROWS = 16_384
NEAR_TERMS = 6
NEAR = 0.25
"""Finer tables reach this far: as a scaling, or as a shift by this share of a lever's range."""
PAIRS_WITH_MIXED_KINDS = 10
STEP_ROWS = 32
"""Each step is a block where steps have this many rows on average."""
SLAB_ROWS = 16_384
STACKED_ROWS = 4096
PROBES = (0.13, 0.42, 0.83)
"""Where along a knob's range its tables are compared with exact rollouts."""


def presum(
    series: Series,
    outcome: str,
    levers: list[str],
    counted: Flags,
    evaluator: Evaluator,
    spread: ParallelMap = map,
    earlier: Sums | None = None,
    unmoved: int = 0,
) -> Sums | None:
    """For levers that act within a step. `counted` marks the rows of history that have a value.

    `earlier` sums of the same series are taken over for the first `unmoved` rows.
    """
    factual, rows = series.factual, len(counted)
    lags = factual.model.lags[outcome]
    levers = [name for name in levers if lags.get(name) == 0 and series.covers(outcome, {name})]
    if rows < FEWEST_ROWS or not levers:
        return None
    cut = earlier.rows - earlier.added_rows if earlier else rows
    steps = np.flatnonzero(np.diff(factual.panel.step[:rows], prepend=-1, append=-1))
    by_step = earlier.step_edges is not None if earlier else 2 < len(steps) <= rows / STEP_ROWS
    edges = steps if by_step else None
    summer = Summer.of(series, outcome, counted, evaluator, edges, cut, unmoved if earlier else 0)
    axes = {(name, kind): axis for name in levers for kind, axis in _axes(series, name).items()}
    turned = [name for name in levers if (name, "set") in axes]
    interacting = earlier.interacting if earlier else tuple(summer.interacting(turned))
    sums = _sums(summer, {**earlier.knobs} if earlier else {**axes}, interacting, earlier, spread)
    if earlier:
        near = earlier.near
        return replace(sums, near=near and _sums(summer, near.knobs, interacting, near, spread))
    if rows < NEAR_ROWS or not 0 < len(interacting) <= PAIRS_WITH_MIXED_KINDS:
        return sums
    narrow = {key: _near(series, key, axis) for key, axis in axes.items() if key[1] != "set"}
    return replace(sums, near=_sums(summer, narrow, interacting, None, spread))


def _sums(
    summer: "Summer",
    begun: Mapping[Key, Knob | Axis],
    interacting: tuple[tuple[str, str], ...],
    earlier: Sums | None,
    spread: ParallelMap,
) -> Sums:
    knobs = dict(zip(begun, spread(summer.knob, list(begun.items())), strict=True))
    pairs = {
        (one, other): summer.interplay(
            {key: knobs[key].rough_axis for key in (one, other)},
            earlier.pairs[one, other] if earlier else None,
        )
        for names in interacting[:MOST_PAIRS]
        for one, other in product(*([key for key in knobs if key[0] == name] for name in names))
        if one[1] == other[1] or len(interacting) <= PAIRS_WITH_MIXED_KINDS
    }
    counted, rows = summer.counted, len(summer.counted)
    values = np.where(counted, summer.series.factual.values[summer.outcome][:rows], 0)
    recorded = np.column_stack([values, counted])
    return Sums(
        outcome=summer.outcome,
        rows=rows,
        counted=None if counted.all() else counted,
        recorded=np.vstack([[0, 0], np.add.reduceat(recorded, summer.edges[:-1]).cumsum(axis=0)]),
        knobs=knobs,
        pairs=pairs,
        interacting=interacting,
        sampled_share=earlier.sampled_share if earlier else len(summer.sample) / rows,
        sampled_rows=SAMPLED_ROWS,
        added_rows=rows - earlier.rows + earlier.added_rows if earlier else 0,
        step_edges=summer.step_edges,
    )


def _axes(series: Series, name: str) -> dict[Kind, Axis]:
    """The amounts that keep every row within the lever's own series."""
    axis, values = axis_for(series.factual, name), series.factual.values[name]
    if axis.discrete:
        return {"set": axis} if axis.terms <= MOST_LEVELS else {}
    low, high = float(values.min()), float(values.max())
    ratios = np.sort([[axis.low / end, axis.high / end] for end in (low, high) if end] + [[0, 3]])
    found: dict[Kind, Axis] = {
        "set": axis.with_terms(TERMS["set"]),
        "shift": Axis(axis.low - low, axis.high - high, TERMS["shift"]),
        "scale": Axis(float(ratios[:, 0].max()), float(ratios[:, 1].min()), TERMS["scale"]),
    }
    return {kind: axis for kind, axis in found.items() if axis.high > axis.low}


def _near(series: Series, key: Key, axis: Axis) -> Axis:
    values = series.factual.values[key[0]]
    max_lag = NEAR * (1.0 if key[1] == "scale" else float(np.ptp(values)))
    unchanged = float(key[1] == "scale")
    return Axis(max(axis.low, unchanged - max_lag), min(axis.high, unchanged + max_lag), NEAR_TERMS)


def _amounts(kind: Kind, amounts: Floats) -> Floats:
    """The same, but never exactly a change of nothing, where a table's entry would be 0 / 0."""
    return np.array([amount + 1e-7 * (abs(distance(kind, amount)) < 1e-9) for amount in amounts])


def _probes(axis: Axis) -> Floats:
    return axis.nodes if axis.discrete else axis.low + np.array(PROBES) * (axis.high - axis.low)


@dataclass(frozen=True, eq=False)
class Summer:
    """Sums the rows from `unmoved` on, with the blocks and stretches that they fall in."""

    series: Series
    outcome: str
    counted: Flags
    evaluator: Evaluator
    step_edges: Ints | None
    unmoved: int
    sample: Ints
    stretch: Ints
    weights: Floats

    @classmethod
    def of(
        cls,
        series: Series,
        outcome: str,
        counted: Flags,
        evaluator: Evaluator,
        step_edges: Ints | None,
        cut: int,
        unmoved: int,
    ) -> "Summer":
        """`cut` rows make STRETCHES stretches. Each is sampled evenly from low outcomes to high."""
        stretches = np.arange(len(counted)) * STRETCHES // cut
        sizes, sample = np.bincount(stretches), np.arange(len(counted))
        if cut >= 1.5 * STRETCHES * SAMPLED_ROWS:
            jitter = np.random.default_rng(0).random((len(sizes), SAMPLED_ROWS))
            within = (np.arange(SAMPLED_ROWS) + jitter) / SAMPLED_ROWS * sizes[:, None]
            ranks = np.unique((np.cumsum(sizes) - sizes)[:, None] + within.astype(int))
            sample = np.lexsort((series.factual.values[outcome][: len(counted)], stretches))[ranks]
        sample = sample[stretches[sample] >= stretches[max(unmoved - 1, 0)]]
        stretch = stretches[sample]
        weights = sizes[stretch] / np.bincount(stretch)[stretch] * counted[sample]
        return cls(
            series, outcome, counted, evaluator, step_edges, unmoved, sample, stretch, weights
        )

    @cached_property
    def edges(self) -> Ints:
        return even_edges(len(self.counted)) if self.step_edges is None else self.step_edges

    def knob(self, begun: tuple[Key, Knob | Axis]) -> Knob:
        """From its earlier tables, or from nothing but its axis."""
        key, earlier = begun
        axis = earlier if isinstance(earlier, Axis) else earlier.axis
        rough_axis = axis.with_terms(ROUGH_TERMS[key[1]])
        judge = Exact(self.series.factual, True, self.evaluator, by_parts=True)
        exact = self._table({key: rough_axis.nodes}, judge)
        deviations = (
            exact[..., 1:] - exact[..., :1] if exact.shape[-1] > 1 else exact * np.zeros(DRAWS)
        )
        draws = rough_axis.fit(deviations, 1).reshape(len(exact), -1)
        stored = axis.fit(self._table({key: axis.nodes}, self.series)[..., 0], 1)
        errors = np.abs(stored @ axis(rough_axis.nodes) - exact[..., 0]).max(axis=1)
        if isinstance(earlier, Axis):
            running = self._run_on(np.zeros((1, axis.terms)), key, axis)
            return Knob(axis, running, rough_axis, draws, errors)
        kept = earlier.running[: self.edges.searchsorted(self.unmoved, "right")]
        running = self._run_on(kept, key, axis)
        draws, errors = self._after(earlier.draws, draws), self._after(earlier.errors, errors)
        return Knob(axis, running, rough_axis, draws, errors)

    def interplay(self, axes: dict[Key, Axis], earlier: Interplay | None) -> Interplay:
        first, second = axes.values()
        stored = self._added({key: axis.nodes for key, axis in axes.items()}, self.series)
        sums = second.fit(first.fit(stored, 1), 2)
        probes = {key: _probes(axis)[:: 2 - axis.discrete] for key, axis in axes.items()}
        exact = self._added(
            probes, Exact(self.series.factual, False, self.evaluator, by_parts=True)
        )
        one, other = probes.values()
        misses = np.einsum("sjk,ja,kb->sab", sums, first(one), second(other)) - exact
        errors = np.abs(misses).mean(axis=(1, 2))
        if earlier is None:
            return Interplay(sums, errors, self._scatter(axes))
        sums, errors = self._after(earlier.sums, sums), self._after(earlier.errors, errors)
        return replace(earlier, sums=sums, errors=errors)

    def interacting(self, levers: list[str]) -> list[tuple[str, str]]:
        """Pairs whose joint move is not the sum of their own, strongest first."""
        rng, factual = np.random.default_rng(0), self.series.factual
        rows = self.sample[:: len(self.sample) // 64]
        targets = {name: Forced(rng.choice(factual.values[name], len(rows))) for name in levers}

        def moved(*names: str) -> Floats:
            world = World({name: targets[name] for name in names})
            move = Rollout(factual, rows, world, self.series).move(self.outcome)
            return np.zeros(1) if move is None else np.nan_to_num(move)

        alone, strengths = {name: moved(name) for name in levers}, {}
        for one, other in combinations(sorted(levers), 2):
            extra = np.abs(moved(one, other) - alone[one] - alone[other]).mean()
            if extra > TOLERANCE * (np.abs(alone[one]).mean() + np.abs(alone[other]).mean()):
                strengths[one, other] = extra
        return sorted(strengths, key=lambda pair: -strengths[pair])

    def _scatter(self, axes: dict[Key, Axis]) -> float:
        """From the differences between neighbours in the sample, at both ends of the axes."""
        scatters = []
        for end in (0, -1):
            settings = {key: axis.nodes[end] for key, axis in axes.items()}
            apart = (self._move(self.sample, {key: settings[key]}, self.series) for key in settings)
            added = (self._move(self.sample, settings, self.series) - sum(apart))[
                :, 0
            ] * self.weights
            steps = np.diff(added)[np.diff(self.stretch) == 0]
            scatters.append(np.sqrt(np.mean(steps**2) / 2) / (np.abs(added).mean() + 1e-300))
        return float(max(scatters))

    def _after(self, earlier: Floats, sampled: Floats) -> Floats:
        """A table by stretch, whose first ones are as they were."""
        return np.concatenate([earlier[: self.stretch[0]], sampled])

    def _run_on(self, running: Floats, key: Key, axis: Axis) -> Floats:
        """The `running` sums of a knob's first blocks, and of all that follow."""
        kind, rows, edges = key[1], len(self.counted), self.edges[len(running) - 1 :]
        amounts = _amounts(kind, axis.nodes)
        blocks = np.zeros((len(edges) - 1, len(amounts)))
        for start in range(edges[0], rows, SLAB_ROWS):
            slab = slice(start, min(start + SLAB_ROWS, rows))
            moved = np.hstack([self._move(slab, {key: one}, self.series) for one in amounts])
            met = slice(edges.searchsorted(start, "right") - 1, edges.searchsorted(slab.stop))
            firsts = np.maximum(edges[met] - start, 0)
            blocks[met] += np.add.reduceat(moved * self.counted[slab, None], firsts)
        far = [distance(kind, amount) for amount in amounts]
        added = np.cumsum(axis.fit(blocks / far, 1), axis=0)
        return np.vstack([running, running[-1] + added])

    def _added(self, amounts: dict[Key, Floats], shifter: Shifter) -> Floats:
        """What two knobs add to their separate moves [stretch, amount, amount]."""
        (one, firsts), (other, seconds) = ((k, _amounts(k[1], a)) for k, a in amounts.items())
        far = np.array([distance(one[1], amount) for amount in firsts])
        other_far = np.array([distance(other[1], amount) for amount in seconds])
        both = self._table(amounts, shifter)[..., 0]
        both -= self._table({one: firsts}, shifter) / other_far
        both -= self._table({other: seconds}, shifter)[:, None, :, 0] / far[:, None]
        return both

    def _table(self, amounts: dict[Key, Floats], shifter: Shifter) -> Floats:
        """Each stretch's sum over its distance [stretch, amounts…, width], from the sample."""
        settings = list(product(*(_amounts(key[1], values) for key, values in amounts.items())))
        size, copies = len(self.sample), max(STACKED_ROWS // len(self.sample), 1)
        starts = np.flatnonzero(np.diff(self.stretch, prepend=-1))
        found = []
        for first in range(0, len(settings), copies):
            stack = dict(zip(amounts, np.array(settings[first : first + copies]).T, strict=True))
            far = np.prod([[distance(k[1], one) for one in its] for k, its in stack.items()], 0)
            stacked = {key: np.repeat(its, size) for key, its in stack.items()}
            moved = self._move(np.tile(self.sample, len(far)), stacked, shifter)
            weighted = moved.reshape(len(far), size, -1) * (self.weights / far[:, None])[..., None]
            found.append(np.add.reduceat(weighted, starts, axis=1))
        table = np.concatenate(found).swapaxes(0, 1)
        return table.reshape(len(starts), *map(len, amounts.values()), -1)

    def _move(self, rows: Rows, settings: Mapping[Key, Floats], shifter: Shifter) -> Floats:
        factual, forced = self.series.factual, {}
        for (name, kind), amount in settings.items():
            before = factual.values[name][rows]
            after = before * amount if kind == "scale" else before * (kind == "shift") + amount
            forced[name] = Forced(after)
        move = Rollout(factual, rows, World(forced), shifter).move(self.outcome)
        assert move is not None
        return move
