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
    return xp.where(saturates, ratio / root, xp.sign(ratio) * xp.log(xp.abs(ratio) + root))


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
    def size(self) -> int:
        hidden = sum(len(network.second) for network in self.networks)
        return self.first_level + len(self.levels.input) + hidden


class Response(NamedTuple):
    """The inputs' part of a linear predictor: single @ f + paired @ (f[left] · f[right]).

    f is the basis' features. Each of the `width` rows of coefficients is an estimate or a draw.
    """

    basis: Basis
    single: Floats  # [width, feature]
    left: Ints
    right: Ints
    paired: Floats  # [width, product]

    def __call__(self, inputs: Any, xp: Any = np) -> Any:
        """[rows, width], from `inputs` [input, rows]."""
        features = self.basis.features(inputs, xp)
        scores = self.single @ features
        if len(self.left):
            scores += self.paired @ (features[self.left] * features[self.right])
        return scores.T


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
