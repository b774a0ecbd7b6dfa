"""Settings that people can use: whole steps, and no more decimals than matter."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.searches.space import Space

Figures = Callable[[Floats], Floats]
"""From [point, lever] to [point, 1 + margin], with a loss first."""

ROUNDS = 8
FINE = 1e-3
"""A step under this share of its range is too small to search among."""


def on_steps(figures: Figures, space: Space, steps: Floats, point: Floats) -> Floats:
    """The best multiples of `steps` near `point`, by a local search. A step of 0 is none."""
    stepped = steps > 0
    size = np.where(stepped, steps, 1.0)
    low, high = np.ceil(space.low / size - 1e-9), np.floor(space.high / size + 1e-9)

    def snapped(counts: Floats) -> Floats:
        whole = np.clip(counts, low, np.maximum(low, high))
        return np.where(stepped, np.round(whole * size, 12), point)

    def best(points: Floats) -> Floats:
        found = np.nan_to_num(figures(points), nan=np.inf)
        broken = -np.minimum(found[:, 1:], 0).sum(axis=1)
        return np.asarray(points[np.lexsort([found[:, 0], broken])[0]])

    exact = point / size
    current = best(
        snapped(np.array([np.round(exact), np.floor(exact + 1e-9), np.ceil(exact - 1e-9)]))
    )
    # Each lever that is rounded into its range may take up to a step from a shared limit.
    single = np.eye(len(point))[stepped]
    for _ in range(len(point)):
        if not (figures(current[None])[0, 1:] < 0).any():
            break
        repairs = np.array([0 * point, *single, *-single])
        earlier, current = current, best(snapped(np.round(current / size) + repairs))
        if (current == earlier).all():
            break
    coarse = np.eye(len(point))[steps > FINE * (space.high - space.low)]
    moves = np.array([0 * point, *coarse, *-coarse, *(a - b for a, b in permutations(coarse, 2))])
    for _ in range(ROUNDS if len(coarse) else 0):
        earlier, current = current, best(snapped(np.round(current / size) + moves))
        if (current == earlier).all():
            break
    return current


def tidied(figures: Figures, space: Space, point: Floats, close: float) -> Floats:
    """With as few decimals as keep the constraints, and the loss to within `close`."""
    if not space.free.any():
        return point
    rounded = np.tile(point, (8, 1))
    for lever, width in zip(np.flatnonzero(space.free), space.width, strict=True):
        first = 2 - int(np.floor(np.log10(width)))
        rounded[:-1, lever] = [round(point[lever].item(), first + more) for more in range(7)]
    rounded = np.clip(rounded, space.low, space.high)
    found = figures(rounded)
    kept = (found[:, 1:] >= 0).all(axis=1) & (np.abs(found[:, 0] - found[-1, 0]) <= close)
    return np.asarray(rounded[kept.argmax()]) if kept.any() else point
