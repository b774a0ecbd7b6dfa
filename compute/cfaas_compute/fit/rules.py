"""A rule ensemble (Friedman and Popescu, 2008), for sharp differences among many inputs.

A rule is a path of a shallow tree, such as `offer and age > 40 and not owner`. Rules are grown by
forward selection, as in MARS (Friedman, 1991), beside the basis' curves and their products with
the levers. They are stored as the units of a network (Sethi, 1990), which every kernel evaluates:

    gate = tanh(steepness · (x - cut)),    rule = tanh(FIRMNESS · (Σ ± gate - gates + 1))

A lever that is a number is never cut, so the response to it stays smooth. Arrays are [..., rows].
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.design import DesignBuilder
from cfaas_compute.scm.basis import Network

FIRMNESS = 4.0
"""A rule is then within 0.001 of on or off, where its gates are."""
CUTS, SOFT_CUTS = 72, 5
MOST_GATES = 1500
MOST_LEVELS = 12
DEPTH = 3
FEWEST_ROWS = 15
"""On each side of a rule's last gate."""
# These four bound the time of a search.
ROUNDS = 25
ADDED_IN_A_ROUND = 4
SHORTLIST = 120
MOST_ROWS = 5000

Rule = frozenset[tuple[int, int]]
"""Its gates, each with 1 or -1 for the side that it asks for."""
Column = tuple[int, int]


class Gates(NamedTuple):
    """Each is [gate]. Those of one feature and steepness are neighbours, in their cuts' order."""

    feature: Ints
    cut: Floats
    steepness: Floats
    is_lever: Flags

    @classmethod
    def of(cls, builder: DesignBuilder, features: Floats) -> "Gates":
        found: list[tuple[float, float, float, bool]] = []
        numbers = [at for at in builder.numbers() if not builder.inputs[at].is_lever]
        cuts = int(np.clip(MOST_GATES // max(len(numbers), 1) - SOFT_CUTS, 3, CUTS))
        for axis in map(builder.axis, numbers):
            distinct, shares = np.unique(features[axis]), np.arange(1, cuts + 1) / (cuts + 1)
            below = np.unique(distinct.searchsorted(np.quantile(features[axis], shares)))
            below = np.unique(below.clip(0, len(distinct) - 2))
            for low, high in zip(distinct[below], distinct[below + 1], strict=True):
                found.append((axis, (low + high) / 2, 6 / max(high - low, 0.03), False))
            if len(distinct) > SOFT_CUTS:
                soft = np.quantile(features[axis], np.linspace(0.05, 0.95, SOFT_CUTS))
                found += [(axis, cut, 1 / FIRMNESS, False) for cut in np.unique(soft)]
        levels = builder.basis.levels
        for at, item in enumerate(builder.inputs):
            own = np.flatnonzero(levels.input == at)
            if item.is_lever and at in builder.numbers() and np.isin(item.values, (0, 1)).all():
                low, high = features[1 + at].min(), features[1 + at].max()
                found.append((1 + at, (low + high) / 2, 12 / (high - low), True))
            if item.is_category and item.flexible and 1 < len(own) <= MOST_LEVELS:
                found += [
                    (builder.basis.first_level + one, 0.5 - levels.share[one], 12, item.is_lever)
                    for one in own[len(own) == 2 :]
                ]
        feature, cut, steepness, is_lever = np.reshape(found, (-1, 4)).T
        return cls(feature.astype(int), cut, steepness, is_lever > 0)

    def __call__(self, features: Floats) -> Floats:
        return np.tanh(self.steepness[:, None] * (features[self.feature] - self.cut[:, None]))

    def network(self, rules: list[Rule]) -> Network:
        used = np.unique([gate for rule in rules for gate, _ in rule])
        reads, place = np.unique(np.r_[0, self.feature[used]], return_inverse=True)
        first, second = np.zeros((len(used), len(reads))), np.zeros((len(rules), len(used)))
        first[np.arange(len(used)), place[1:]] = self.steepness[used]
        first[:, 0] = -self.steepness[used] * self.cut[used]
        for at, rule in enumerate(rules):
            for gate, side in rule:
                second[at, used.searchsorted(gate)] = FIRMNESS * side
        return Network(reads, first, second, FIRMNESS * (1.0 - np.array(list(map(len, rules)))))


@dataclass(eq=False)
class RuleSearch:
    """Weighted least squares on some rows. `root` is the root of each one's weight."""

    gates: Gates
    features: Floats
    root: Floats

    def __post_init__(self) -> None:
        self._open = self.gates(self.features).astype(np.float32)
        self._passed = (1 + np.tanh(FIRMNESS * self._open)) / 2
        self._spreads: dict[Rule, tuple[Floats, Floats]] = {}
        # The risk inflation criterion (Foster and George, 1994), for the rules of one lever.
        self._price = 2 * np.log(max(len(self._open), 2))

    def finds_any(self, residuals: Floats) -> bool:
        """Whether some rule of one lever and one gate explains the `residuals` beyond chance."""
        return bool(
            self._scores(self._parents([]), residuals).max() > self._price * residuals.var()
        )

    def select(
        self, fixed: Floats, residuals: Floats, columns: list[Column]
    ) -> tuple[list[Rule], list[Column]]:
        """The rules and the `columns` that earn their place beside the design `fixed`."""
        left, singular, _ = np.linalg.svd((fixed * self.root).T, full_matrices=False)
        start = spanned = left.T[singular > 1e-6 * singular[0]].astype(np.float32)
        response = residuals = _without(spanned, residuals.astype(np.float32))
        smooth = _without(spanned, self._values(columns))
        chosen: list[Rule | Column] = []
        for _ in range(ROUNDS):
            rules = [one for one in chosen if isinstance(one, frozenset)]
            tried = [one for one in self._shortlist(rules, residuals) if one not in chosen]
            names: list[Rule | Column] = [*columns, *tried]
            pool = np.vstack([smooth, _without(spanned, self._values(tried))])
            count = len(chosen)
            for _ in range(ADDED_IN_A_ROUND):
                sizes = np.vecdot(pool, pool)
                gains = (pool @ residuals) ** 2 / (sizes + np.mean(self.root**2))
                if gains[best := int(gains.argmax())] < self._price * residuals.var():
                    break
                direction = pool[best, None] / np.sqrt(sizes[best])
                pool, residuals = _without(direction, pool), _without(direction, residuals)
                spanned = np.vstack([spanned, direction])
                chosen.append(names[best])
            if len(chosen) == count:
                break
            smooth = pool[: len(columns)]
        kept = self._pruned(chosen, _without(start, self._values(chosen)), response)
        return (
            [one for one in kept if isinstance(one, frozenset)],
            [one for one in kept if isinstance(one, tuple)],
        )

    def _pruned(
        self, chosen: list[Rule | Column], design: Floats, response: Floats
    ) -> list[Rule | Column]:
        """Without the terms that later ones have made idle."""
        gram, moment = (design @ design.T).astype(float), design @ response
        kept, ridge = list(range(len(chosen))), 1e-2 * np.mean(self.root**2)
        while kept:
            inverse = np.linalg.inv(gram[np.ix_(kept, kept)] + ridge * np.eye(len(kept)))
            sizes = inverse @ moment[kept]
            losses, noise = sizes**2 / np.diag(inverse), (response - sizes @ design[kept]).var()
            if losses.min() > self._price * noise:
                break
            del kept[int(losses.argmin())]
        return [chosen[at] for at in kept]

    def _values(self, terms: list[Rule] | list[Column] | list[Rule | Column]) -> Floats:
        found = [
            self.features[one[0]] * self.features[one[1]]
            if isinstance(one, tuple)
            else self._holds(one)
            for one in terms
        ]
        return (np.reshape(found, (-1, len(self.root))) * self.root).astype(np.float32)

    def _holds(self, rule: Rule) -> Floats:
        opened = sum((side * self._open[gate] for gate, side in rule), 0 * self._open[0])
        return np.asarray((1 + np.tanh(FIRMNESS * (opened - len(rule) + 1))) / 2)

    def _parents(self, rules: list[Rule]) -> list[Rule]:
        """What one more gate may be added to: a rule, or one without a gate, or a lever."""
        levers = np.flatnonzero(self.gates.is_lever).tolist()
        found: list[Rule] = [frozenset()]
        found += [frozenset([(gate, side)]) for gate in levers for side in (1, -1)]
        found += [one for rule in rules for one in (rule, *(rule - {gate} for gate in rule))]
        return [one for one in dict.fromkeys(found) if len(one) < DEPTH]

    def _scores(self, parents: list[Rule], residuals: Floats) -> Floats:
        """[parent, gate]: what splitting the parent's rows takes off the sum of squares."""
        inside = np.array([self._holds(one) * self.root for one in parents], np.float32)
        if new := [at for at, one in enumerate(parents) if one not in self._spreads]:
            weights = inside[new] ** 2
            whole = weights.sum(axis=1, keepdims=True) + 1e-9
            means = weights @ self._passed.T / whole
            spreads = weights @ (self._passed**2).T - whole * means**2
            rows = whole / np.mean(self.root**2) * np.minimum(means, 1 - means)
            spreads = np.where((rows < FEWEST_ROWS) | (spreads < 1e-4 * whole), np.inf, spreads)
            self._spreads |= {parents[at]: (means[k], spreads[k]) for k, at in enumerate(new)}
        means, spreads = np.swapaxes([self._spreads[one] for one in parents], 0, 1)
        inside *= residuals
        sums = inside @ self._passed.T - means * inside.sum(axis=1, keepdims=True)
        return np.asarray(sums**2 / spreads)

    def _shortlist(self, rules: list[Rule], residuals: Floats) -> list[Rule]:
        """The best new gates, and the chosen rules with a gate moved to a neighbouring cut."""
        parents, feature = self._parents(rules), self.gates.feature
        scores, found = self._scores(parents, residuals), list[Rule]()
        best = np.unravel_index(np.argsort(-scores, axis=None)[: SHORTLIST // 2], scores.shape)
        for at, gate in zip(best[0].tolist(), best[1].tolist(), strict=True):
            if scores[at, gate] and all(gate != its for its, _ in parents[at]):
                found += [parents[at] | {(gate, 1)}, parents[at] | {(gate, -1)}]
        found += [
            rule - {(gate, side)} | {(near, side)}
            for rule in rules[-2 * ADDED_IN_A_ROUND :]
            for gate, side in rule
            for near in (gate - 1, gate + 1)
            if 0 <= near < len(feature) and feature[near] == feature[gate]
            if all(near != its for its, _ in rule)
        ]
        return list(dict.fromkeys([*found, *parents[1:]]))


def _without(directions: Floats, values: Floats) -> Floats:
    """`values`, less their parts along some orthonormal `directions`."""
    return np.asarray(values - values @ directions.T @ directions)
