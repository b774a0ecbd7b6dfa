"""Whether rows pile up on a limit, as sales do on the stock that ran out."""

import numpy as np

from cfaas_compute.arrays import Floats

LEAST_SHARE = 0.03
FEWEST_ROWS = 10
"""On the limit, and also under it, from which to learn what lies above."""
PILE = 4
"""A cap has this many times the rows of any distance near it, which chance does not give."""


def is_capped(values: Floats, limits: Floats | float) -> bool:
    """Rows at 0 tell nothing, since no cap is needed to explain them."""
    gaps = (limits - values)[values != 0]
    reached = np.count_nonzero(gaps == 0)
    if np.any(values > limits) or reached < max(FEWEST_ROWS, LEAST_SHARE * len(gaps)):
        return False
    counts = np.unique(gaps[gaps > 0], return_counts=True)[1]
    return bool(len(counts) >= FEWEST_ROWS and reached >= PILE * counts[:FEWEST_ROWS].max())
