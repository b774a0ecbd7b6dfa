"""Model families, each a choice of basis columns and of how they are penalised."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, repeat

import numpy as np
from scipy import special

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.irls import FREE
from cfaas_compute.scm.basis import Axes, Basis, Levels, SplineBasis, warp

MAX_LEVELS = 1000
"""Each level is a column of every regression, whose solve is cubic in the columns."""
FEWEST_POOLED = 8
"""Fewer groups give no usable variance of their slopes, so each gets its own as an interaction."""
# These two bound the columns of interactions, since a solve is cubic in the columns.
MAX_MODIFIERS = 150
MAX_PAIR_COLUMNS = 260
# The blocks of rows that act as clusters when interactions are tested.
BLOCKS = 60


@dataclass(frozen=True, eq=False)
class Input:
    """One of a mechanism's inputs, with its value on every row."""

    name: str
    values: Floats
    is_lever: bool = False
    is_category: bool = False
    flexible: bool = True
    """False for an input that acts in a straight line only, such as one earlier step."""
    only_modifies: bool = False
    """True for the entity, whose own effect is absorbed."""
    knee: float | None = None
    saturates: bool = False
    """With `knee`, a warp that was fitted to the outcome."""
    is_stock: bool = False
    """True for an adstock."""
    is_code: bool = False
    """True for a number whose values each have an effect of their own, beside its curve."""
    confounds: bool = False
    """True if its levels or its curve predict a lever, whose effect shrinking them would bias."""
    confounds_with: tuple[str, ...] = ()
    """The inputs whose products with it do."""
    guessed: bool = False
    """True for a condition that may not be one."""
    is_straight: bool = False
    """True for an input that is never warped."""
    direction: int = 0
    """1 or -1, if more of it never moves the outcome the other way."""


@dataclass(frozen=True, eq=False)
class Family:
    """`columns` [column, 2] are pairs of features. Those of one group share a penalty."""

    name: str
    columns: Ints
    groups: Ints

    def plus(self, columns: list[tuple[int, int]], free: bool = False) -> "Family":
        group = FREE if free else self.groups.max(initial=FREE) + 1
        return replace(
            self,
            columns=np.vstack([self.columns, np.reshape(columns, (-1, 2))]).astype(int),
            groups=np.r_[self.groups, np.full(len(columns), group)].astype(int),
        )

    def design(self, features: Floats) -> Floats:
        """[column, rows], from `features` [feature, rows]."""
        return features[self.columns[:, 0]] * features[self.columns[:, 1]]


class DesignBuilder:
    """Builds the basis for some inputs, and the families on it.

    With `vanishing`, an input's zero can switch a product off, as no sun gives no power.
    """

    def __init__(self, inputs: list[Input], rows: Ints, vanishing: bool = False) -> None:
        self.inputs = inputs
        self.rows = len(rows)
        values = values_of(inputs, rows)
        self._distinct = [len(np.unique(row)) for row in values]
        axes = _axes(inputs, values, vanishing)
        along = axes(values, np)
        self._warps = [
            not (item.is_category or item.is_straight)
            and distinct > 2
            and (item.saturates or row.min() >= 0)
            for item, distinct, row in zip(inputs, self._distinct, values, strict=True)
        ]
        self._axis = [self._evener_axis(index, along) for index in range(len(inputs))]
        self.basis = Basis(axes, self._splines(along), _levels(inputs, values))

    def linear(self, warped: bool = False) -> Family:
        """A generalised linear model, on each input's straight or warped axis."""
        family = Family("curved" if warped else "linear", np.zeros((0, 2), int), np.zeros(0, int))
        # With few rows for each condition, their effects are better shrunk together.
        crowded = self.rows < 8 * len(self.inputs)
        shrunk = []
        for index, item in enumerate(self.inputs):
            if item.is_code or (item.is_category and not item.only_modifies):
                levels = self._level_features(index)
                ample = item.is_category and (item.is_lever or self.rows >= 25 * len(levels))
                family = family.plus([(level, 0) for level in levels], ample or item.confounds)
            if not item.is_category:
                axis = self._warped(index) if warped and self._warps[index] else 1 + index
                if crowded and not (item.is_lever or item.confounds):
                    shrunk.append((axis, 0))
                else:
                    family = family.plus([(axis, 0)], free=True)
        return family.plus(shrunk).plus(self._confounding(), free=True)

    def additive(self) -> Family:
        """A generalised additive model (Hastie and Tibshirani, 1990): a curve for each input."""
        family = replace(self.linear(), name="smooth")
        for index, item in enumerate(self.inputs):
            if item.knee is not None:
                family.columns[family.columns[:, 0] == 1 + index, 0] = self._warped(index)
            elif self._warps[index] and item.flexible:
                family = family.plus([(self._warped(index), 0)])
            if item.is_code or not item.confounds:
                family = family.plus([(spline, 0) for spline in self.curve(index)])
        return family

    def interacting(self, features: Floats, residuals: Floats) -> Family:
        """Curves, with each lever's effect free to vary, and the pairs that explain `residuals`."""
        family, taken = self.additive(), set()
        room = min(MAX_PAIR_COLUMNS, self.rows // 4)
        for one, other, curved in self._screen_pairs(features, residuals):
            if self._is_pooled(one, other):
                continue
            straight = list(product(self._straight(one), self._straight(other)))
            nonlinear = set(product(self._coarse(one), self._coarse(other))) if curved else set()
            if (needed := len(nonlinear.union(straight))) > room:
                continue
            room -= needed
            family = family.plus(straight).plus(sorted(nonlinear.difference(straight)))
            taken.add((one, other))
        modifiers = {
            (one, other): list(product(self._straight(one), self._straight(other)))
            for one, other in product(self._flexible(), repeat=2)
            if one < other and (one, other) not in taken and not self._is_pooled(one, other)
            if self.inputs[one].is_lever or self.inputs[other].is_lever
        }
        # A category of many levels gets its slopes from `own_slopes`, and leaves room for others.
        limit = min(MAX_MODIFIERS, self.rows // 4)
        columns = [column for its in modifiers.values() if len(its) <= limit for column in its]
        if len(columns) <= limit:
            family = family.plus(columns)
        return family

    def network_reads(self) -> Ints:
        """The constant, and each flexible input's plain features."""
        wanted = [index for index in self._flexible() if len(self._straight(index)) <= 12]
        return np.array([0, *(feature for index in wanted for feature in self._straight(index))])

    def numbers(self) -> list[int]:
        """The inputs that may have a curve."""
        return [index for index in self._flexible() if not self.inputs[index].is_category]

    def axis(self, index: int) -> int:
        """The feature along which a number's curve and its products lie."""
        return self._axis[index]

    def curve(self, index: int) -> list[int]:
        found = np.flatnonzero(self.basis.splines.axis == self._axis[index])
        return list(self.basis.first_spline + found)

    def reads_inputs(self, family: Family, places: Sequence[int]) -> Flags:
        """Which of an additive family's columns read one of some inputs."""
        features = [[1 + i, self._warped(i), *self.curve(i)] for i in places]
        features += [self._level_features(index) for index in places]
        return np.isin(family.columns[:, 0], [feature for part in features for feature in part])

    def _confounding(self) -> list[tuple[int, int]]:
        names, columns = [item.name for item in self.inputs], list[tuple[int, int]]()
        for index, item in enumerate(self.inputs):
            if item.confounds and not item.is_code:
                columns += [(spline, 0) for spline in self.curve(index)]
            partners = (self._axis[names.index(name)] for name in item.confounds_with)
            columns += [(self._axis[index], partner) for partner in partners]
        return columns

    def _screen_pairs(self, features: Floats, residuals: Floats) -> list[tuple[int, int, bool]]:
        """Pairs whose products pass a score test against the residuals, strongest first.

        A product's statistic is (Σ product · residual)² over a robust variance of that sum. A
        pair's are added, and compared with chi-squared. The flag says whether its curves interact
        too.
        """
        flexible = [at for at in self._flexible() if len(self._straight(at)) <= MAX_PAIR_COLUMNS]
        if len(flexible) < 2:
            return []
        blocks = [_decorrelated(features[self._coarse(index)]) for index in flexible]
        starts = np.cumsum([0, *map(len, blocks)])[:-1]
        probes = np.vstack(blocks)
        # Neighbouring rows share their residuals, so a pair must show across blocks of them.
        runs = np.array_split(np.arange(len(residuals)), min(BLOCKS, len(residuals)))
        sums, squares = np.zeros((2, len(probes), len(probes)))
        for at in runs:
            part = (probes[:, at] * residuals[at]) @ probes[:, at].T
            sums, squares = sums + part, squares + part**2
        alone = (probes**2 * (residuals**2 + 0.1 * residuals.var())) @ (probes**2).T
        statistics = sums**2 / (np.maximum(alone, squares - sums**2 / len(runs)) + 1e-300)
        whole = np.add.reduceat(np.add.reduceat(statistics, starts), starts, axis=1)
        lengths = [len(block) for block in blocks]
        sizes = np.outer(lengths, lengths)
        straight = statistics[np.ix_(starts, starts)]
        p_values = np.minimum(special.chdtrc(sizes, whole), special.chdtrc(1, straight))
        curved = special.chdtrc(np.maximum(sizes - 1, 1), whole - straight) < 0.01
        one, other = np.triu_indices(len(flexible), 1)
        likely = p_values[one, other] < min(0.02, 0.5 / len(one))
        ranked = sorted(zip(one[likely], other[likely], strict=True), key=lambda pair: -whole[pair])
        return [(flexible[a], flexible[b], bool(curved[a, b])) for a, b in ranked]

    def _is_pooled(self, *pair: int) -> bool:
        """Whether it is a lever and an entity, whose slopes `own_slopes` gives.

        As columns they would absorb each entity's lingering noise, which clustering must see.
        """
        inputs = [(self.inputs[at], self._distinct[at]) for at in pair]
        has_lever = any(item.is_lever and not item.is_category for item, _ in inputs)
        return has_lever and any(item.only_modifies and n >= FEWEST_POOLED for item, n in inputs)

    def _flexible(self) -> list[int]:
        return [i for i, item in enumerate(self.inputs) if item.flexible and self._distinct[i] > 1]

    def _warped(self, index: int) -> int:
        return 1 + len(self.inputs) + index

    def _evener_axis(self, index: int, along: Floats) -> int:
        """Splines lie on the warped axis where the straight one has a long tail."""
        straight, warped = (abs(np.mean(along[at] ** 3)) for at in (1 + index, self._warped(index)))
        fitted = self.inputs[index].knee is not None
        skewed = self._warps[index] and straight > 1.5 and warped < straight / 2
        return self._warped(index) if fitted or skewed else 1 + index

    def _splines(self, along: Floats) -> SplineBasis:
        most = int(np.clip(min(self.rows // 15, 400 // max(len(self.inputs), 1)), 3, 9))
        parts = []
        for index in self._flexible():
            if self.inputs[index].is_category or self._distinct[index] < 3:
                continue
            axis, count = self._axis[index], min(most, self._distinct[index] - 2)
            distinct = np.unique(along[axis])
            low, high = np.quantile(distinct, [0.005, 0.995])
            shares = np.arange(1, count + 1) / (count + 1)
            knots = (np.quantile(distinct, shares) + low + shares * (high - low)) / 2
            width = 0.8 * (high - low) / (max(count, 5) + 1)
            for knot in knots:
                rounded = np.hypot(along[axis] - knot, width)
                parts.append((axis, knot, width, rounded.mean(), np.mean(rounded * along[axis])))
        axis, *rest = np.reshape(parts, (-1, 5)).T
        return SplineBasis(axis.astype(int), *rest)

    def _level_features(self, index: int) -> list[int]:
        return list(self.basis.first_level + np.flatnonzero(self.basis.levels.input == index))

    def _straight(self, index: int) -> list[int]:
        is_category = self.inputs[index].is_category
        return self._level_features(index) if is_category else [self._axis[index]]

    def _coarse(self, index: int) -> list[int]:
        """Few enough features to multiply by another input's."""
        splines = self.curve(index)
        chosen = (
            {splines[int(len(splines) * share)] for share in (0.2, 0.5, 0.8)} if splines else set()
        )
        return [*self._straight(index), *sorted(chosen)]


def values_of(inputs: list[Input], rows: Ints) -> Floats:
    """[input, rows]."""
    return np.array([item.values[rows] for item in inputs], float).reshape(len(inputs), len(rows))


def _axes(inputs: list[Input], values: Floats, vanishing: bool) -> Axes:
    pairs = zip(inputs, values, strict=True)
    knee = np.array([item.knee or _logarithmic_knee(row, vanishing) for item, row in pairs])
    saturates = np.array([item.saturates for item in inputs], bool)
    warped = warp(values / knee[:, None], saturates[:, None], np)
    return Axes(values.mean(1), _scales(values), knee, saturates, warped.mean(1), _scales(warped))


def _logarithmic_knee(values: Floats, vanishing: bool) -> float:
    """Small enough to be a logarithm over positive values, yet gentle where some are zero."""
    if values.min() > 0:
        return float(values.min() / 5)
    return float(np.abs(values).mean() / (300 if vanishing else 3)) or 1.0


def _scales(values: Floats) -> Floats:
    size = np.abs(values).max(axis=1)
    moved = np.ptp(values, axis=1) > 1e-12 * size
    return np.where(moved, values.std(axis=1), np.where(size > 0, size, 1.0))


def _levels(inputs: list[Input], values: Floats) -> Levels:
    parts: list[tuple[float, float, float]] = []
    for index, item in enumerate(inputs):
        if item.is_code:
            codes, counts = np.unique(item.values, return_counts=True)
            parts += zip(repeat(index), codes, counts / counts.sum())
        elif item.is_category and (item.flexible or not item.only_modifies):
            # A level that is only on other rows gets a column too, so that its effect is uncertain.
            counts = np.bincount(values[index].astype(int), minlength=int(item.values.max()) + 1)
            parts += zip(repeat(index), range(len(counts)), counts / counts.sum())
    index, code, share = np.reshape(parts, (-1, 3)).T
    return Levels(index.astype(int), code, share)


def _decorrelated(features: Floats) -> Floats:
    """Orthogonal features that span the same space, the first one unchanged in direction."""
    basis, triangle = np.linalg.qr(features.T)
    size = np.abs(np.diag(triangle))
    return np.asarray(basis.T[(size > 1e-8 * size.max()) | (np.arange(len(size)) == 0)])
