"""Each input's part in the move of a mechanism's response, in closed form.

For a product of two features the Shapley value and the Aumann–Shapley value agree:

    Δ(f g) = Δf · (g + g′)/2 + Δg · (f + f′)/2

A hidden unit shares its move in proportion to the moves of its argument, which is the
Aumann–Shapley value of one layer (the rescale rule of Shrikumar, Greenside and Kundaje, 2017).
"""

from collections.abc import Iterator

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.basis import Basis, GroupSlopes, Response

TIED = 1e-9
"""Under this, a difference of two arguments is mostly rounding."""


def input_parts(response: Response, after: Floats, before: Floats) -> Iterator[Floats]:
    """For each input in turn, [width, rows]. They add up to response(after) - response(before)."""
    basis = response.basis
    new, old = basis.features(after), basis.features(before)
    middle, place = (new + old) / 2, np.empty(basis.size, int)
    for at, (features, moves) in enumerate(_feature_moves(basis, new, old)):
        part = response.single[:, features] @ moves
        place[:] = -1
        place[features] = np.arange(len(features))
        for own, other in ((response.left, response.right), (response.right, response.left)):
            if len(products := np.flatnonzero(place[own] >= 0)):
                columns = moves[place[own[products]]] * middle[other[products]]
                part += response.paired[:, products] @ columns
        # Tails are nothing within the range that the inputs have had.
        for slopes in (one for one in response.added if isinstance(one, GroupSlopes)):
            if at == slopes.input[0]:
                part += slopes(after, middle, np) - slopes(before, middle, np)
            if (place[slopes.features] >= 0).any():
                moved = middle.copy()
                moved[features] += moves
                for side in (after, before):
                    part += (slopes(side, moved, np) - slopes(side, middle, np)) / 2
        yield part


def secant(moves: Floats, arguments: Floats, tangent: Floats) -> Floats:
    """`moves` over those of the `arguments`, or the `tangent` where these did not move."""
    tied = np.abs(arguments) < TIED
    return np.where(tied, tangent, moves / np.where(tied, 1, arguments))


def _feature_moves(basis: Basis, new: Floats, old: Floats) -> Iterator[tuple[Ints, Floats]]:
    """For each input, the features that it moves, and how far [feature, rows]."""
    sources, layers = basis.sources, []
    for network in basis.networks:
        first = [network.first @ side[network.reads] for side in (new, old)]
        second = [network.second @ np.tanh(its) + network.second_bias[:, None] for its in first]
        layers.append((_tanh_slope(*first), _tanh_slope(*second)))
    for at in range(len(basis.axes.centre)):
        plain = np.flatnonzero(sources == at)
        moves = [new[plain] - old[plain]]
        for network, (inner, outer) in zip(basis.networks, layers, strict=True):
            its = sources[network.reads] == at
            argument = network.first[:, its] @ (new[network.reads[its]] - old[network.reads[its]])
            moves.append(outer * (network.second @ (inner * argument)))
        yield np.r_[plain, len(sources) : basis.size], np.concatenate(moves)


def _tanh_slope(after: Floats, before: Floats) -> Floats:
    high = np.tanh(after)
    return secant(high - np.tanh(before), after - before, 1 - high**2)
