"""One basis for every model family, evaluated alike by NumPy and by JAX.

Arrays here are [input or feature, rows]. The features, in order, are: a constant, each input
standardised, each input warped, splines, category levels, and hidden units. A column of the basis
is the product of two features.
"""

from typing import Any, NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints


class Axes(NamedTuple):
    """Each input's straight axis, and a warped one: like a logarithm, or saturating."""

    centre: Floats
    spread: Floats
    knee: Floats
    saturates: Flags
    warped_centre: Floats
    warped_spread: Floats

    def __call__(self, inputs: Any, xp: Any) -> Any:
        """[1 + 2 · input, rows]: a constant, the standardised inputs, and the warped ones."""
        straight = (inputs - self.centre[:, None]) / self.spread[:, None]
        warped = warp(inputs / self.knee[:, None], self.saturates[:, None], xp)
        warped = (warped - self.warped_centre[:, None]) / self.warped_spread[:, None]
        return xp.concatenate([xp.ones((1, inputs.shape[1]), inputs.dtype), straight, warped])


def warp(ratio: Any, saturates: Any, xp: Any) -> Any:
    """r / √(1 + r²) where it `saturates`, and otherwise asinh(r). r is an input over its knee."""
    root = xp.sqrt(1 + ratio * ratio)
    sign = xp.where(ratio < 0, -1.0, 1.0)  # Never 0, which would lose the derivative at 0.
    return xp.where(saturates, ratio / root, sign * xp.log(sign * ratio + root))


class SplineBasis(NamedTuple):
    """√((x - knot)² + width²) - offset - slope · x: a multiquadric (Hardy, 1971), less its line.

    Its curvature is concentrated at the knot, so a ridge on the coefficients penalises curvature.
    Each field is [spline].
    """

    axis: Ints
    knot: Floats
    width: Floats
    offset: Floats
    slope: Floats

    def __call__(self, axes: Any, xp: Any) -> Any:
        along = axes[self.axis]
        rounded = xp.sqrt((along - self.knot[:, None]) ** 2 + self.width[:, None] ** 2)
        return rounded - self.offset[:, None] - self.slope[:, None] * along


class Levels(NamedTuple):
    """Centred dummies: whether an input is at a level, less that level's share of the rows."""

    input: Ints
    code: Floats
    share: Floats

    def __call__(self, inputs: Any) -> Any:
        return (inputs[self.input] == self.code[:, None]) - self.share[:, None]


class Network(NamedTuple):
    """tanh(second @ tanh(first @ features[reads]) + second_bias), whose units are features too."""

    reads: Ints
    first: Floats
    second: Floats
    second_bias: Floats

    def __call__(self, features: Any, xp: Any) -> Any:
        hidden = xp.tanh(self.first @ features[self.reads])
        return xp.tanh(self.second @ hidden + self.second_bias[:, None])


class Basis(NamedTuple):
    axes: Axes
    splines: SplineBasis
    levels: Levels
    networks: tuple[Network, ...] = ()

    def features(self, inputs: Any, xp: Any = np) -> Any:
        """[feature, rows], from `inputs` [input, rows]."""
        axes = self.axes(inputs, xp)
        plain = xp.concatenate([axes, self.splines(axes, xp), self.levels(inputs)])
        if not self.networks:
            return plain
        return xp.concatenate([plain, *(network(plain, xp) for network in self.networks)])

    @property
    def first_spline(self) -> int:
        return 1 + 2 * len(self.axes.centre)

    @property
    def first_level(self) -> int:
        return self.first_spline + len(self.splines.axis)

    @property
    def sources(self) -> Ints:
        """The input that each plain feature reads. The constant is counted as the first's."""
        inputs = np.arange(len(self.axes.centre))
        axes = np.r_[0, inputs, inputs]
        return np.concatenate([axes, axes[self.splines.axis], self.levels.input])

    @property
    def size(self) -> int:
        hidden = sum(len(network.second) for network in self.networks)
        return self.first_level + len(self.levels.input) + hidden


class GroupSlopes(NamedTuple):
    """Σ slopes[group] · (feature - centres[group]), for the groups that one input names.

    The last group stands for any that the fit did not see.
    """

    input: Ints  # [1]
    features: Ints  # [slope], among the axes
    centres: Floats  # [slope, group]
    slopes: Floats  # [width, slope, group]

    def __call__(self, inputs: Any, features: Any, xp: Any) -> Any:
        group = xp.clip(inputs[self.input][0], 0, self.centres.shape[1] - 1).astype(xp.int32)
        return (self.slopes[..., group] * (features[self.features] - self.centres[:, group])).sum(1)


class Tails(NamedTuple):
    """Σ sizes · distance², for each input's distance beyond the range that it has had."""

    low: Floats
    high: Floats
    sizes: Floats  # [width, input]

    def __call__(self, inputs: Any, features: Any, xp: Any) -> Any:
        return self.sizes @ (inputs - xp.clip(inputs, self.low[:, None], self.high[:, None])) ** 2


class Response(NamedTuple):
    """The inputs' part of a linear predictor: single @ f + paired @ (f[left] · f[right]).

    f is the basis' features. Each of the `width` rows of coefficients is an estimate or a draw.
    """

    basis: Basis
    single: Floats  # [width, feature]
    left: Ints
    right: Ints
    paired: Floats  # [width, product]
    added: tuple[GroupSlopes | Tails, ...] = ()

    def __call__(self, inputs: Any, xp: Any = np) -> Any:
        """[rows, width], from `inputs` [input, rows]."""
        features = self.basis.features(inputs, xp)
        scores = self.single @ features
        if len(self.left):
            scores += self.paired @ (features[self.left] * features[self.right])
        for part in self.added:
            scores += part(inputs, features, xp)
        return scores.T

    def padded(self) -> "Response":
        """The same, with idle features, so that responses of about one size share a kernel."""
        basis = self.basis
        splines, levels, pairs = (
            -len(part) % multiple
            for part, multiple in (
                (basis.splines.axis, 8),
                (basis.levels.input, 4),
                (self.left, 16),
            )
        )
        first_unit = basis.first_level + len(basis.levels.input)
        idle = np.repeat([basis.first_level, first_unit], [splines, levels])
        place = np.arange(basis.size) + idle.searchsorted(np.arange(basis.size), "right")
        wider = Basis(
            basis.axes,
            SplineBasis._make(np.pad(part, (0, splines), "edge") for part in basis.splines),
            Levels._make(np.pad(part, (0, levels), "edge") for part in basis.levels),
            tuple(network._replace(reads=place[network.reads]) for network in basis.networks),
        )
        left, right = (np.pad(place[part], (0, pairs)) for part in (self.left, self.right))
        single, paired = (
            np.insert(self.single, idle, 0, axis=1),
            np.pad(self.paired, ((0, 0), (0, pairs))),
        )
        return Response(wider, single, left, right, paired, self.added)

    def difference(self, after: Any, before: Any, xp: Any = np) -> Any:
        """[width, rows]: θ · (φ(after) - φ(before)), for columns φ and coefficients θ."""
        new, old = (self.basis.features(inputs, xp) for inputs in (after, before))
        found = self.single @ (new - old)
        if len(self.left):
            left, right = self.left, self.right
            found += self.paired @ (new[left] * new[right] - old[left] * old[right])
        for part in self.added:
            found += part(after, new, xp) - part(before, old, xp)
        return found


def response_of(basis: Basis, columns: Ints, weights: Floats) -> Response:
    """`columns` [column, 2] under `weights` [column, width], without the features left unused."""
    used = weights.any(axis=1)
    columns, weights = columns[used], weights[used]
    keep = np.isin(np.arange(basis.size), columns)
    keep[: basis.first_spline] = True
    networks, start = [], basis.first_level + len(basis.levels.input)
    for network in basis.networks:
        units = slice(start, start := start + len(network.second))
        if keep[units].any():
            keep[units] = keep[network.reads] = True
            networks.append(network)
    renumber = np.cumsum(keep) - 1
    splines = keep[basis.first_spline : basis.first_level]
    levels = keep[basis.first_level :][: len(basis.levels.input)]
    pruned = Basis(
        basis.axes,
        SplineBasis._make(part[splines] for part in basis.splines),
        Levels._make(part[levels] for part in basis.levels),
        tuple(network._replace(reads=renumber[network.reads]) for network in networks),
    )
    left, right = renumber[columns].T
    alone = right == 0
    single = np.zeros((pruned.size, weights.shape[1]))
    np.add.at(single, left[alone], weights[alone])
    return Response(pruned, single.T.copy(), left[~alone], right[~alone], weights[~alone].T.copy())
