"""Adstock a change through the graph and through time, keeping each row's own noise.

A move is an array [rows, width] of differences from the recorded values. Column 0 is the
estimate. Further columns, where there are any, are the estimate in each draw.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Protocol

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.jacobians.pruning import part_of
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism
from cfaas_compute.scm.panel import Tracks
from cfaas_compute.scm.terms import ar_scale

Rows = Ints | slice
Moves = Mapping[str, Floats]
MAX_MIXED = 3


@dataclass(frozen=True, eq=False)
class Forced:
    """Values put in a variable's place on the `acted` rows; None is all of them."""

    values: Floats
    acted: Flags | None = None


@dataclass(frozen=True, eq=False)
class World:
    """What differs from the record, on the rows of one rollout."""

    forced: Mapping[str, Forced] = field(default_factory=dict)
    nudges: Moves = field(default_factory=dict)
    """Additions to a learned outcome's values, such as an event taken away."""

    @property
    def changed(self) -> set[str]:
        return {*self.forced, *self.nudges}


class Shifter(Protocol):
    """Says how a mechanism's score moves when the names that it reads do."""

    def reads(self, name: str) -> tuple[str, ...]: ...

    def shift(self, name: str, moves: Moves, rows: Rows) -> Floats: ...


Evaluator = Callable[[Response, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Exact:
    """Shifts by evaluating the mechanisms themselves."""

    factual: Factual
    with_draws: bool = False
    evaluator: Evaluator = Response.__call__
    by_parts: bool = False
    """Evaluate only the terms that move, where few do. NumPy does it, to spare compiling."""

    def reads(self, name: str) -> tuple[str, ...]:
        return self.factual.model.nodes[name].inputs

    def shift(self, name: str, moves: Moves, rows: Rows) -> Floats:
        mechanism, evaluator = self.factual.model.mechanisms[name], self.evaluator
        if part := self.by_parts and part_of(mechanism, moves):
            mechanism, evaluator = part, Response.__call__
        before = np.array([self.factual.values[source][rows] for source in mechanism.inputs], float)
        after, moved = before.copy(), [mechanism.inputs.index(source) for source in moves]
        after[moved] += [move[:, 0] for move in moves.values()]
        score = evaluator(mechanism.response, after)
        changed = (after[moved] != before[moved]).any(axis=0)[:, None]
        was = (
            evaluator(mechanism.response, before)
            if part
            else self.factual.responses[name][rows, None]
        )
        shift = (score - was) * changed
        uncertain = {i: m for i, m in zip(moved, moves.values(), strict=True) if m.shape[1] > 1}
        deviations = np.zeros((len(shift), 0))
        if self.with_draws:
            both = evaluator(mechanism.draws, np.hstack([after, before]))
            deviations = (both[: len(shift)] - both[len(shift) :]) * changed
        for index, move in uncertain.items():
            nudged, step = after.copy(), 1e-6 * mechanism.response.basis.axes.spread[index]
            nudged[index] += step
            slope = (evaluator(mechanism.response, nudged) - score) / step
            carried = slope * (move[:, 1:] - move[:, :1])
            deviations = carried + deviations if deviations.size else carried
        return np.hstack([shift, shift + deviations]) if deviations.size else shift


def is_clipped(move: Floats, kept: Floats) -> Flags:
    """Whether a range took a noticeable part of the moves along the last axis."""
    return np.asarray(np.abs(kept - move).sum(axis=-1) > 0.02 * np.abs(move).sum(axis=-1))


class Rollout:
    """One world on some rows. For lags to be right, the rows include their own history."""

    def __init__(self, factual: Factual, rows: Rows, world: World, shifter: Shifter) -> None:
        self.factual, self.rows, self.world, self.shifter = factual, rows, world, shifter
        self.clipped: set[str] = set()
        """Outcomes that the change would have taken out of their range."""
        self._changed = world.changed
        self._moves: dict[str, Floats | None] = {}

    def move(self, name: str) -> Floats | None:
        """None where the world has no way to move `name`."""
        if name not in self._moves:
            reached = not self._changed.isdisjoint(self.factual.model.lags[name])
            self._moves[name] = self._move(name) if reached else None
        return self._moves[name]

    def recorded(self, name: str) -> Floats:
        return self.factual.values[name][self.rows][:, None]

    def shift(self, name: str) -> Floats | None:
        """The move of a mechanism's score that its inputs cause within a step."""
        moves = self._moves_of(self.shifter.reads(name))
        return self.shifter.shift(name, moves, self.rows) if moves else None

    def _moves_of(self, names: tuple[str, ...]) -> dict[str, Floats]:
        return {name: move for name in names if (move := self.move(name)) is not None}

    def _move(self, name: str) -> Floats | None:
        forced, node = self.world.forced.get(name), self.factual.model.nodes.get(name)
        natural = None
        if forced is None or forced.acted is not None:
            if isinstance(node, Mechanism):
                natural = self._learned(name, node)
                if natural is not None and name in self.world.nudges:
                    natural = self._nudged(name, node, natural)
            elif node is not None and (moves := self._moves_of(node.inputs)):
                if isinstance(node, DistributedLag):
                    natural = self._stock(node, moves)
                else:
                    natural = self._formula(name, node, moves)
        if forced is None:
            return natural
        imposed = forced.values[:, None] - self.recorded(name)
        if forced.acted is None:
            return imposed
        return np.where(forced.acted[:, None], imposed, 0.0 if natural is None else natural)

    def _stock(self, stock: DistributedLag, moves: Moves) -> Floats:
        move = moves[stock.source]
        if stock.level is not None:
            before = self.recorded(stock.source)
            move = (before + move == stock.level) * 1.0 - (before == stock.level)
        return self._tracks.convolve(stock.weights, move)

    def _formula(self, name: str, formula: Formula, moves: Moves) -> Floats:
        columns = {
            source: self.recorded(source) + moves.get(source, 0) for source in formula.inputs
        }
        with np.errstate(all="ignore"):
            after = evaluate(formula.expression, columns, np)
        domain, before = self.factual.model.domains[name], self.recorded(name)
        return np.where(np.isnan(before), 0.0, np.clip(after, domain.low, domain.high) - before)

    def _learned(self, name: str, mechanism: Mechanism) -> Floats | None:
        moves = self._moves_of(self.shifter.reads(name))
        if not moves and name not in self._changed:
            return None
        chances = [source for source in moves if self._is_chance(source)][:MAX_MIXED]
        if not chances:
            return self._respond(name, mechanism, moves)
        # A binary cause is never half on: weigh the outcome under each way that it may fall.
        total = np.zeros((1, 1))
        for sides in product((0.0, 1.0), repeat=len(chances)):
            fallen, after, before = {}, np.ones((1, 1)), np.ones((1, 1))
            for source, side in zip(chances, sides, strict=True):
                was = self.recorded(source)
                fallen[source] = side - was
                after = after * (1 - side + (2 * side - 1) * (was + moves[source]))
                before = before * (1 - side + (2 * side - 1) * was)
            total = total + after * self._respond(name, mechanism, {**moves, **fallen})
            if ((before > 0) & (before < 1)).any():
                total = total - before * self._respond(name, mechanism, fallen)
        return total

    def _is_chance(self, name: str) -> bool:
        return self.factual.model.is_learned_binary(name)

    def _respond(self, name: str, mechanism: Mechanism, moves: Moves) -> Floats:
        shift = np.zeros_like(self.recorded(name), float)
        if moves:
            shift = self.shifter.shift(name, moves, self.rows)
        if mechanism.max_lag:
            shift = self._echo(name, mechanism, shift)
        return self._keep_noise(name, mechanism, shift)

    def _keep_noise(self, name: str, mechanism: Mechanism, shift: Floats) -> Floats:
        link, domain, value = mechanism.link, self.factual.model.domains[name], self.recorded(name)
        score = self.factual.linear_predictors[name][self.rows][:, None]
        if link.curve == "identity":
            move = link.scale * shift
        else:
            before, after = link.mean(score), link.mean(score + shift)
            move = after - before
        if domain.levels:
            return np.where(move > 0, (1 - value) * move / (1 - before), value * move / before)
        if mechanism.proportional:
            rest = domain.low + domain.rest * (value <= domain.low)
            cushion = 0.01 * link.scale - domain.low
            move = np.maximum(after, rest) - np.maximum(before, rest)
            move = move * ((value + cushion) / (before + cushion))
        return self._within(name, move)

    def _nudged(self, name: str, mechanism: Mechanism, move: Floats) -> Floats:
        """Where noise is proportional, a nudge grows with the row that it is part of."""
        nudge, domain = self.world.nudges[name], self.factual.model.domains[name]
        if mechanism.proportional:
            size = np.maximum(self.recorded(name) - domain.low, 0) + 0.01 * mechanism.link.scale
            nudge = nudge * (1 + move / size)
        # A binary's nudge is a change of chance, which holds for the mean and for no one row.
        return move + nudge if domain.levels else self._within(name, move + nudge)

    def _within(self, name: str, move: Floats) -> Floats:
        domain, value = self.factual.model.domains[name], self.recorded(name)
        if domain.low == -np.inf and domain.high == np.inf:
            return move
        kept = np.clip(move, np.minimum(domain.low - value, 0), np.maximum(domain.high - value, 0))
        self._note_clipping(name, move[:, 0], kept[:, 0])
        return kept

    def _note_clipping(self, name: str, move: Floats, kept: Floats) -> None:
        if is_clipped(move, kept):
            self.clipped.add(name)

    def _echo(self, name: str, mechanism: Mechanism, shift: Floats) -> Floats:
        """The outcome's own earlier steps keep a shift alive."""
        tracks, forced = self._tracks, self.world.forced.get(name)
        if forced is not None and forced.acted is not None:
            return self._echo_around(name, mechanism, shift, forced.values, forced.acted)
        echoed = tracks.ar_filter(mechanism.ar_coefficients, shift)
        if shift.shape[1] == mechanism.ar_draws.shape[1] + 1:
            lags = range(1, len(mechanism.ar_coefficients) + 1)
            earlier = np.nan_to_num([tracks.earlier(echoed[:, 0], lag) for lag in lags])
            doubt = earlier.T @ mechanism.ar_draws
            echoed[:, 1:] += tracks.ar_filter(mechanism.ar_coefficients, doubt)
        return echoed

    def _echo_around(
        self, name: str, mechanism: Mechanism, shift: Floats, values: Floats, acted: Flags
    ) -> Floats:
        """The same when the outcome itself is set on some rows, which later rows then read."""
        tracks, link = self._tracks, mechanism.link
        imposed = ar_scale(link, values) - ar_scale(link, self.recorded(name)[:, 0])
        weights = mechanism.ar_coefficients[:, None]
        if isinstance(self.shifter, Exact) and self.shifter.with_draws:
            weights = np.hstack([weights, weights + mechanism.ar_draws])
        laid = tracks.lay(shift + np.zeros(weights.shape[1]))
        held, forced = tracks.lay(acted * 1.0) > 0, tracks.lay(imposed)
        for place in range(laid.shape[1]):
            earlier = laid[:, max(place - len(weights), 0) : place][:, ::-1]
            laid[:, place] += (earlier * weights[: earlier.shape[1]]).sum(axis=1)
            laid[held[:, place], place] = forced[held[:, place], place, None]
        return tracks.pick(laid)

    @cached_property
    def _tracks(self) -> Tracks:
        rows = self.rows
        indices = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        return self.factual.panel.tracks(
            indices, max(n.max_lag for n in self.factual.model.nodes.values())
        )
