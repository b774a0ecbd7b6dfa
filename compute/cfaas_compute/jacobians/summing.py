"""Precompute an outcome's block sums from its series."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints, sum_by
from cfaas_compute.jacobians.axis import Axis
from cfaas_compute.jacobians.expanding import MOST_LEVELS, MOST_PAIRS, TOLERANCE, axis_for
from cfaas_compute.jacobians.series import Series
from cfaas_compute.jacobians.sums import BLOCK_ROWS, STRETCHES, Interplay, Key, Knob, Sums, distance
from cfaas_compute.rollout import Evaluator, Exact, Forced, Rollout, Rows, Shifter, World
from cfaas_compute.scenario import Kind
from cfaas_compute.spreading import Spread

FEWEST_ROWS = 512
SAMPLED_ROWS = 32
TERMS = {"set": 16, "shift": 9, "scale": 9}
ROUGH_TERMS = {"set": 7, "shift": 4, "scale": 4}
PAIRS_WITH_MIXED_KINDS = 10
SLAB_ROWS = 128 * BLOCK_ROWS
PROBES = (0.13, 0.42, 0.83)
"""Where along a knob's range its tables are compared with exact rollouts."""


def presum(
    series: Series,
    outcome: str,
    levers: list[str],
    counted: Flags,
    evaluator: Evaluator,
    spread: Spread = map,
) -> Sums | None:
    """For levers that act within a step. `counted` marks the rows of history that have a value."""
    model, rows = series.model, len(counted)
    lags = model.lags[outcome]
    levers = [name for name in levers if lags.get(name) == 0 and series.covers(outcome, {name})]
    if rows < FEWEST_ROWS or not levers:
        return None
    summer = Summer.of(series, outcome, counted, evaluator)
    axes = {(name, kind): axis for name in levers for kind, axis in _axes(series, name).items()}
    knobs = dict(zip(axes, spread(summer.knob, list(axes.items())), strict=True))
    interacting = summer.interacting([name for name in levers if (name, "set") in knobs])
    pairs = {
        (one, other): summer.interplay({key: knobs[key].rough_axis for key in (one, other)})
        for names in interacting[:MOST_PAIRS]
        for one, other in product(*([key for key in knobs if key[0] == name] for name in names))
        if one[1] == other[1] or len(interacting) <= PAIRS_WITH_MIXED_KINDS
    }
    recorded = np.column_stack([np.where(counted, model.values[outcome][:rows], 0), counted])
    share = min(len(summer.sample) / rows, 1.0)
    mask = None if counted.all() else counted
    return Sums(
        outcome,
        rows,
        mask,
        _running(recorded),
        knobs,
        pairs,
        tuple(interacting),
        share,
        SAMPLED_ROWS,
    )


def _axes(series: Series, name: str) -> dict[Kind, Axis]:
    """The amounts that keep every row within the lever's own series."""
    axis, values = axis_for(series.model, name), series.model.values[name]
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


def _running(values: Floats) -> Floats:
    blocks = np.add.reduceat(values, np.arange(0, len(values), BLOCK_ROWS))
    return np.vstack([np.zeros_like(blocks[:1]), np.cumsum(blocks, axis=0)])


def _amounts(kind: Kind, amounts: Floats) -> Floats:
    """The same, but never exactly a change of nothing, where a table's entry would be 0 / 0."""
    return np.array([amount + 1e-7 * (abs(distance(kind, amount)) < 1e-9) for amount in amounts])


def _probes(axis: Axis) -> Floats:
    return axis.nodes if axis.discrete else axis.low + np.array(PROBES) * (axis.high - axis.low)


@dataclass(frozen=True, eq=False)
class Summer:
    series: Series
    outcome: str
    counted: Flags
    evaluator: Evaluator
    sample: Ints
    stretch: Ints
    weights: Floats

    @classmethod
    def of(cls, series: Series, outcome: str, counted: Flags, evaluator: Evaluator) -> "Summer":
        rows, marks = len(counted), np.arange(STRETCHES * SAMPLED_ROWS)
        jitter = np.random.default_rng(0).random(len(marks))
        sample = np.unique(((marks + jitter) * rows / len(marks)).astype(int))
        sample = np.arange(rows) if rows < 1.5 * len(marks) else sample
        stretch = sample * STRETCHES // rows
        sizes = np.bincount(np.arange(rows) * STRETCHES // rows)
        weights = (sizes / np.bincount(stretch))[stretch] * counted[sample]
        return cls(series, outcome, counted, evaluator, sample, stretch, weights)

    def knob(self, keyed_axis: tuple[Key, Axis]) -> Knob:
        key, axis = keyed_axis
        kind, model, rows = key[1], self.series.model, len(self.counted)
        amounts = _amounts(kind, axis.nodes)
        blocks = np.zeros((-(-rows // BLOCK_ROWS), len(amounts)))
        for start, (place, amount) in product(range(0, rows, SLAB_ROWS), enumerate(amounts)):
            slab = slice(start, min(start + SLAB_ROWS, rows))
            moved = self._move(slab, {key: amount}, self.series)[:, 0] * self.counted[slab]
            summed = np.add.reduceat(moved, np.arange(0, len(moved), BLOCK_ROWS))
            blocks[start // BLOCK_ROWS :][: len(summed), place] = summed / distance(kind, amount)
        running = np.vstack([np.zeros(len(amounts)), np.cumsum(axis.fit(blocks, 1), axis=0)])

        rough_axis = axis.with_terms(ROUGH_TERMS[kind])
        exact = self._table(
            {key: rough_axis.nodes}, Exact(model, True, self.evaluator, by_parts=True)
        )
        deviations = (
            exact[..., 1:] - exact[..., :1] if exact.shape[-1] > 1 else exact * np.zeros(DRAWS)
        )
        draws = rough_axis.fit(deviations, 1).reshape(STRETCHES, -1)
        stored = axis.fit(self._table({key: axis.nodes}, self.series)[..., 0], 1)
        misses = stored @ axis(rough_axis.nodes) - exact[..., 0]
        return Knob(axis, running, rough_axis, draws, np.abs(misses).max(axis=1))

    def interplay(self, axes: dict[Key, Axis]) -> Interplay:
        first, second = axes.values()
        stored = self._added({key: axis.nodes for key, axis in axes.items()}, self.series)
        sums = second.fit(first.fit(stored, 1), 2)
        probes = {key: _probes(axis)[:: 2 - axis.discrete] for key, axis in axes.items()}
        exact = self._added(probes, Exact(self.series.model, False, self.evaluator, by_parts=True))
        one, other = probes.values()
        misses = np.einsum("sjk,ja,kb->sab", sums, first(one), second(other)) - exact
        return Interplay(sums, np.abs(misses).mean(axis=(1, 2)))

    def interacting(self, levers: list[str]) -> list[tuple[str, str]]:
        """Pairs whose joint move is not the sum of their own, strongest first."""
        rng, model = np.random.default_rng(0), self.series.model
        rows = self.sample[:: len(self.sample) // 64]
        targets = {name: Forced(rng.choice(model.values[name], len(rows))) for name in levers}

        def moved(*names: str) -> Floats:
            world = World({name: targets[name] for name in names})
            move = Rollout(model, rows, world, self.series).move(self.outcome)
            return np.zeros(1) if move is None else np.nan_to_num(move)

        alone, strengths = {name: moved(name) for name in levers}, {}
        for one, other in combinations(sorted(levers), 2):
            extra = np.abs(moved(one, other) - alone[one] - alone[other]).mean()
            if extra > TOLERANCE * (np.abs(alone[one]).mean() + np.abs(alone[other]).mean()):
                strengths[one, other] = extra
        return sorted(strengths, key=lambda pair: -strengths[pair])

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
        found = []
        for setting in product(*(_amounts(key[1], values) for key, values in amounts.items())):
            settings = dict(zip(amounts, setting, strict=True))
            far = np.prod([distance(key[1], amount) for key, amount in settings.items()])
            moved = self._move(self.sample, settings, shifter) * (self.weights[:, None] / far)
            found.append(sum_by(self.stretch, moved, STRETCHES))
        return np.stack(found, axis=1).reshape(STRETCHES, *map(len, amounts.values()), -1)

    def _move(self, rows: Rows, settings: dict[Key, float], shifter: Shifter) -> Floats:
        model, forced = self.series.model, {}
        for (name, kind), amount in settings.items():
            before = model.values[name][rows]
            after = before * amount if kind == "scale" else before * (kind == "shift") + amount
            forced[name] = Forced(after)
        move = Rollout(model, rows, World(forced), shifter).move(self.outcome)
        assert move is not None
        return move
