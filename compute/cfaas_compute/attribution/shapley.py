"""Shapley values of any function of coalitions, and the slopes that they give a formula."""

from collections.abc import Callable
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from cfaas_compute.arrays import Flags, Floats

MOST_COALITIONS = 32
"""Enough for five players exactly. Each coalition is a pass over the rows."""
PROBE = 1e-6
"""The relative step of a one-sided difference."""


def shapley_values(worth: Callable[[frozenset[int]], Floats], players: int) -> Floats:
    """[player, …]: each one's mean gain on joining, over the orders in which they may join.

    They add up to worth(all) - worth(none) (Shapley, 1953). With many players, seeded orders
    stand for all. Each is also run backwards, which is exact for interactions of two players.
    """
    worth, everyone = cache(worth), range(players)
    gains = np.zeros((players, *np.shape(worth(frozenset()))))
    if 2**players <= MOST_COALITIONS:
        for size in everyone:
            for joined in map(frozenset, combinations(everyone, size)):
                for player in set(everyone) - joined:
                    gain = worth(joined | {player}) - worth(joined)
                    gains[player] += gain / (players * comb(players - 1, size))
        return gains
    rng = np.random.default_rng(0)
    orders = [rng.permutation(players) for _ in range(max(MOST_COALITIONS // (2 * players), 1))]
    for order in [*orders, *(order[::-1] for order in orders)]:
        worths = [worth(frozenset(order[:size].tolist())) for size in range(players + 1)]
        gains[order] += np.diff(worths, axis=0) / (2 * len(orders))
    return gains


def shapley_slopes(
    function: Callable[[Floats], Floats], after: Floats, before: Floats, binary: Flags
) -> Floats:
    """m [input, rows], such that Σ m · (after - before) = function(after) - function(before).

    Each is an input's Shapley value over its move, or its plain slope where it did not move.
    """

    def worth(joined: frozenset[int]) -> Floats:
        return function(np.where(np.isin(range(len(after)), [*joined])[:, None], after, before))

    with np.errstate(all="ignore"):
        slopes = shapley_values(worth, len(after)) / (after - before)
        for at, tied in enumerate(after == before):
            if tied.any():
                slopes[at, tied] = slope_along(function, after[:, tied], at, bool(binary[at]))
    return np.nan_to_num(slopes, posinf=0, neginf=0)


def slope_along(
    function: Callable[[Floats], Floats], inputs: Floats, at: int, binary: bool
) -> Floats:
    """[…, rows]: across a binary's two values, or else over a small step."""
    high, low = inputs.copy(), inputs.copy()
    if binary:
        high[at], low[at] = 1, 0
        return function(high) - function(low)
    high[at] += PROBE * (np.abs(inputs[at]).max() or 1)
    low[at] -= high[at] - inputs[at]
    level = function(inputs)
    up, down = function(high) - level, level - function(low)
    # A jump, as of round() or if(), lies on one side only and has no slope.
    return np.asarray(np.where(np.abs(up) < np.abs(down), up, down) / (high[at] - inputs[at]))
