"""Uncertainty about a curve beyond the range that its input has had.

    deviation = BEND · slope · distance² / range

The data say nothing of curvature there. At one range's distance, the 95% interval allows the part
of an effect that lies outside to be half as large, or half as large again.
"""

import numpy as np

from cfaas_compute.arrays import DRAWS
from cfaas_compute.fit.contrasts import probe_values
from cfaas_compute.fit.problem import CrossValidator
from cfaas_compute.scm.basis import Response, Tails

BEND = 0.25
PROBED_ROWS = 64


def tails_of(draws: Response, validator: CrossValidator, seed: int) -> Tails:
    """The slope is the root mean square over some rows, and includes its own error."""
    problem, values = validator.problem, probe_values(validator)
    values = values[:, :: -(-values.shape[1] // PROBED_ROWS)]
    low, high, sizes = np.zeros((3, len(problem.inputs)))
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
    signs = np.random.default_rng([seed, 1]).choice([-1, 1], (DRAWS, len(sizes)))
    return Tails(low, high, np.vstack([0 * sizes, sizes * signs / np.sqrt(DRAWS)]))
