"""Trace a gap between paired rows up the graph and back in time, to the roots.

It is reverse-mode differentiation with finite differences. Each node splits its move among its
inputs by their Shapley values, and a value over its input's move is the slope by which the pairs'
weights pass on (Chen, Lundberg and Lee, 2022). The weights carry the draws of the coefficients
with them, so every part has its deviations, and the parts add up in each draw.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cfaas_compute.arrays import DRAWS, Floats, Ints
from cfaas_compute.attribution.components import World
from cfaas_compute.attribution.events import event_moves
from cfaas_compute.attribution.pairing import Pairs, RowFinder
from cfaas_compute.attribution.parts import Ledger, Part, Source
from cfaas_compute.attribution.responses import input_parts, secant
from cfaas_compute.attribution.shapley import shapley_slopes, slope_along
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.factual import formula_values
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism, Spillover
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Observations

BLOCK_PAIRS, BLOCK_CELLS = 16_384, 1_000_000
"""Pairs, and pairs times lags, that a node takes at once. They bound the memory."""
CACHED_PAIRS = 1024
"""Few enough for their features to stay in a CPU's cache."""

Waiting = dict[str, list[Pairs]]


@dataclass(eq=False)
class Tracer:
    """Credits to the `ledger` why the rows of the world `after` differ from those of `before`."""

    after: World
    before: World
    finder: RowFinder
    ledger: Ledger
    should_stop: Stop = bool

    def trace(self, name: str, pairs: Pairs) -> None:
        waiting: Waiting = defaultdict(list)
        weights = np.zeros((1 + DRAWS, min(len(pairs), BLOCK_PAIRS)))
        for start in range(0, len(pairs), BLOCK_PAIRS):
            block = pairs.take(slice(start, start + BLOCK_PAIRS))
            weights[0, : len(block)] = block.weights
            self._pass(name, name, block.weighed(weights[:, : len(block)]), waiting)
            self._sweep(waiting)

    def _sweep(self, waiting: Waiting) -> None:
        model = self.after.factual.model
        for name in (one for one in reversed(model.order) if one in waiting):
            if self.should_stop():
                raise TimeoutError
            node, pairs = model.nodes[name], self._merged(waiting.pop(name))
            lags = (
                self.after.components[name].impulse.shape[1]
                if name in model.mechanisms
                else 1 + node.max_lag
            )
            if len(pairs) > (most := min(BLOCK_PAIRS, BLOCK_CELLS // lags)):
                for start in range(0, len(pairs), most):
                    self._sweep(defaultdict(list, {name: [pairs.take(slice(start, start + most))]}))
            elif not len(pairs):
                continue
            elif isinstance(node, DistributedLag):
                sign = -1 if node.level == 0 else 1
                waiting[node.source].append(self._lagged(pairs, sign * node.weights[None]))
            elif isinstance(node, Formula):
                self._formula(name, node, pairs, waiting)
            else:
                self._mechanism(name, model.mechanisms[name], pairs, waiting)

    def _root(self, name: str) -> str | None:
        """The lever or condition that it is, or is a lag of. Rivals' levers are roots too."""
        nodes = self.after.factual.model.nodes
        source = node.source if isinstance(node := nodes.get(name), DistributedLag) else name
        return source if isinstance(nodes.get(source), Spillover | None) else None

    def _sides(self, names: tuple[str, ...], pairs: Pairs) -> tuple[Floats, Floats]:
        return (
            np.array([self.after.factual.values[name][pairs.after] for name in names]),
            np.array([self.before.factual.values[name][pairs.before] for name in names]),
        )

    def _moves(self, name: str, pairs: Pairs) -> Floats:
        new, old = self._sides((name,), pairs)
        return np.asarray(np.nan_to_num(new[0] - old[0]))

    def _pass(self, source: str, reader: str, pairs: Pairs, waiting: Waiting) -> None:
        if root := self._root(source):
            self.ledger.credit(
                Source("root", root), reader, pairs, self._moves(source, pairs)[None]
            )
        else:
            waiting[source].append(pairs)

    def _formula(self, name: str, formula: Formula, pairs: Pairs, waiting: Waiting) -> None:
        domains = self.after.factual.model.domains

        def value(inputs: Floats) -> Floats:
            panel = Panel(*(np.zeros(inputs.shape[1], int),) * 2, 1)
            data = Observations(panel, dict(zip(formula.inputs, inputs, strict=True)))
            return formula_values(formula, domains[name], data)

        if formula.inputs:
            binary = np.array([domains[one].levels == 2 for one in formula.inputs])
            slopes = shapley_slopes(value, *self._sides(formula.inputs, pairs), binary)
            for source, slope in zip(formula.inputs, slopes, strict=True):
                self._pass(source, name, pairs.weighed(pairs.weights * slope), waiting)

    def _mechanism(self, name: str, mechanism: Mechanism, pairs: Pairs, waiting: Waiting) -> None:
        """What its inputs, level and events leave of its move is its own departure."""
        after, before, ledger = self.after, self.before, self.ledger
        new, old = after.predictor(name, pairs.after), before.predictor(name, pairs.before)
        move = after.mean(name, new) - before.mean(name, old)
        linear = pairs.weighed(pairs.weights * secant(move, new - old, mechanism.link.slope(new)))
        components = after.components[name]
        inputs = self._inputs(name, mechanism, self._lagged(linear, components.impulse), waiting)
        own = ledger.part(pairs, self._moves(name, pairs)[None]) - inputs
        for term, error in components.errors.items():
            moves = components.terms[term][pairs.after] - components.terms[term][pairs.before]
            if (differs := np.abs(moves) > 1e-12).any():
                unit = after.factual.panel.unit[pairs.after] * (term == "entity")
                # Entities' levels err independently.
                spread = error * np.linalg.norm(np.bincount(unit, pairs.weights[0] * differs))
                own -= ledger.credit(Source(term, name), name, linear, moves[None], float(spread))
                # A level was fitted beside the inputs, so it may make up for all of their error.
                if not ledger.is_restated(Source(term, name)):
                    doubt = ledger.exactly(0, float(np.linalg.norm(inputs.draws[1:])))
                    ledger.add(Source(term, name), name, doubt)
        for source, places, added, drawn in event_moves(name, pairs, after, before):
            own -= ledger.credit(source, name, pairs.take(places), added[None], deviations=drawn)
        ledger.add(Source("own", name), name, own)

    def _inputs(self, name: str, mechanism: Mechanism, pairs: Pairs, waiting: Waiting) -> Part:
        """Pass on the move of its response, and return the whole of that."""
        total, domains = self.ledger.nothing(), self.after.factual.model.domains
        for start in range(0, len(pairs) if mechanism.inputs else 0, CACHED_PAIRS):
            if self.should_stop():
                raise TimeoutError
            block = pairs.take(slice(start, start + CACHED_PAIRS))
            new, old = self._sides(mechanism.inputs, block)
            for at, parts in enumerate(input_parts(mechanism.draws, new, old)):
                source = mechanism.inputs[at]
                if root := self._root(source):
                    total += self.ledger.credit(Source("root", root), name, block, parts)
                    continue
                total += self.ledger.part(block, parts)
                # Causes may cancel in an input that did not move, and each still has its part.
                tied = np.isclose(new[at], old[at], rtol=1e-9, atol=0)
                slopes = parts / np.where(tied, 1, new[at] - old[at])
                if tied.any():
                    binary = domains[source].levels == 2
                    slopes[:, tied] = slope_along(
                        lambda inputs: mechanism.draws(inputs).T, new[:, tied], at, binary
                    )
                weights = block.weights[0] * slopes
                weights[1:] += block.weights[1:] * slopes[0]
                waiting[source].append(block.weighed(weights))
        return total

    def _lagged(self, pairs: Pairs, taps: Floats) -> Pairs:
        """Each pair's earlier pairs, under `taps` [1 or 1 + draw, lag]. Both rows must exist."""
        if taps.shape[1] == 1:
            return pairs.weighed(pairs.weights * taps[0])
        lags = -np.arange(taps.shape[1])[:, None]
        after, before = (self.finder.shifted(rows, lags) for rows in (pairs.after, pairs.before))
        lag, place = np.nonzero((after >= 0) & (before >= 0))
        found = Pairs(after[lag, place], before[lag, place], pairs.period[place], np.zeros(0))
        first, target = self._distinct(found)
        spread = sparse.coo_array((taps[0, lag], (target, place)), (len(first), len(pairs)))
        weights = np.ascontiguousarray((spread @ pairs.weights.T).T)
        if len(taps) > 1:
            by_lag = sparse.coo_array(
                (pairs.weights[0, place], (target, lag)), (len(first), len(lags))
            )
            weights[1:] += (by_lag @ taps[1:].T).T
        return Pairs(found.after[first], found.before[first], found.period[first], weights)

    def _merged(self, parts: list[Pairs]) -> Pairs:
        if len(parts) == 1:
            return parts[0]
        pairs = Pairs.joined(parts)
        first, target = self._distinct(pairs)
        weights = [np.bincount(target, its, len(first)) for its in pairs.weights]
        return pairs.take(first).weighed(np.array(weights))

    def _distinct(self, pairs: Pairs) -> tuple[Ints, Ints]:
        """Where each distinct pair first comes, and which of those each pair is."""
        keys = pairs.after.astype(np.int64) * self.after.factual.rows + pairs.before
        return np.unique(keys, return_index=True, return_inverse=True)[1:]
