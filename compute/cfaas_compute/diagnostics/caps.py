"""Whether rows pile up on a limit, as sales do on the stock that ran out."""

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.diagnostics.independence import dependence

LEAST_SHARE = 0.03
FEWEST_ROWS = 10
"""On the limit, and also under it, from which to learn what lies above."""
PILE = 4
"""A cap has this many times the rows of any distance near it, which chance does not give."""
TRACKING, SURE = 0.5, 3.0
"""A partial correlation, and a z statistic."""


def is_capped(values: Floats, limits: Floats | float) -> bool:
    """Rows at 0 tell nothing, since no cap is needed to explain them."""
    gaps = (limits - values)[values != 0]
    reached = np.count_nonzero(gaps == 0)
    if np.any(values > limits) or reached < max(FEWEST_ROWS, LEAST_SHARE * len(gaps)):
        return False
    counts = np.unique(gaps[gaps > 0], return_counts=True)[1]
    return bool(len(counts) >= FEWEST_ROWS and reached >= PILE * counts[:FEWEST_ROWS].max())


def is_a_cause(values: Floats, limits: Floats, given: Floats, unit: Ints) -> bool:
    """As a list price is of the price paid: rows under it track it, and a higher one is no rarer.

    A cap that is raised is reached less often. `given` is [column, rows].
    """

    def partial(series: Floats, rows: Ints) -> tuple[float, float]:
        parts = series[rows], limits[None, rows], given[:, rows], unit[rows]
        correlation, score = dependence(*parts, np.arange(len(rows)))
        return correlation.item(), score.item()

    tracks = partial(values, np.flatnonzero(values < limits))[0] > TRACKING
    return tracks and partial(1.0 * (values >= limits), np.arange(len(values)))[1] > -SURE
