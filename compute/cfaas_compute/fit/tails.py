"""Uncertainty about a curve beyond the range that its input has had.

    deviation = BEND · slope · distance² / range

The data say nothing of curvature there. At one range's distance, the 95% interval allows the part
of an effect that lies outside to be half as large, or half as large again.

An adstock's curve bends most near 0, which a channel that is always on never shows. There the
interval allows the part below the range to be anything from none to twice as large.
"""

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.fit.contrasts import probe_values
from cfaas_compute.fit.problem import CrossValidator
from cfaas_compute.scm.basis import Response, Tails

BEND = 0.25
BEND_TO_ZERO = 0.5
NEAR_ZERO = 0.01
PROBED_ROWS = 64


def most_bend(distance: Floats, span: float) -> Floats:
    """Two deviations at a `distance` beyond a range of that `span`, for a slope of 1."""
    return 2 * BEND * distance**2 / span


def tails_of(draws: Response, validator: CrossValidator, seed: int) -> list[Tails]:
    """The slope is the root mean square over some rows, and includes its own error."""
    problem, values = validator.problem, probe_values(validator)
    values = values[:, :: -(-values.shape[1] // PROBED_ROWS)]
    low, high, sizes, below = np.zeros((4, len(problem.inputs)))
    for at, item in enumerate(problem.inputs):
        seen = item.values[problem.rows]
        low[at], high[at] = seen.min(), seen.max()
        if item.is_category or low[at] == high[at]:
            continue
        ends = np.array([values, values])
        ends[:, at] = np.clip(values[at] + [[-seen.std()], [seen.std()]], low[at], high[at])
        moves = np.maximum(ends[1, at] - ends[0, at], seen.std())
        slopes = draws.difference(ends[1], ends[0]) / moves
        sizes[at] = BEND * np.sqrt(np.mean(np.sum(slopes**2, axis=0))) / (high[at] - low[at])
        if item.is_stock and low[at] > NEAR_ZERO * high[at]:
            ends[:, at] = [[0], [low[at]]]
            unseen = draws.difference(ends[1], ends[0])
            below[at] = BEND_TO_ZERO * np.sqrt(np.mean(np.sum(unseen**2, axis=0))) / low[at] ** 2
    rng = np.random.default_rng([seed, 1])

    def drawn(sizes: Floats) -> Floats:
        signs = rng.choice([-1, 1], (DRAWS, len(sizes)))
        return np.vstack([0 * sizes, sizes * signs / np.sqrt(DRAWS)])

    tails = [Tails(low, high, drawn(sizes))]
    return [*tails, Tails(low, high + np.inf, drawn(below))] if below.any() else tails
