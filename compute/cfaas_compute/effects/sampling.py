"""Which rows to roll out with draws, when that is too costly for all of them."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats, Ints, sum_by
from cfaas_compute.scm.panel import Panel


@dataclass(frozen=True, eq=False)
class Sample:
    """Places among the measured rows. A sum over all is estimated by one weighted by `weights`."""

    places: Ints
    weights: Floats

    def sums(self, values: Floats, codes: Ints, groups: int) -> Floats:
        return sum_by(codes[self.places], values * self.weights[:, None], groups)

    def bound(self, values: Floats) -> float:
        """A likely upper bound on the size of the sum over all rows."""
        variance = (self.weights * (self.weights - 1)) @ values**2
        return float(abs(self.weights @ values) + 2 * np.sqrt(variance))


def sample_rows(
    grid: Panel, rows: Ints, sizes: Floats, groupings: list[Ints], max_lag: int, budget: int
) -> Sample:
    """About `budget` of `rows`, likelier where `sizes` are large, spread over every grouping.

    Lagged rows need their history, so they are taken in stretches of one unit's time.
    """
    places = np.flatnonzero(sizes)
    if len(places) <= budget:
        return Sample(places, np.ones(len(places)))
    sizes = sizes[places]
    shares = sizes / sizes.sum()
    for codes in groupings:
        totals = np.bincount(codes[places], sizes)
        shares += sizes / totals[codes[places]] / np.count_nonzero(totals)
    piece = np.arange(len(places))
    if max_lag:
        chosen = rows[places]
        stretch = (grid.step[chosen] - grid.step[chosen[0]]) // max(max_lag, 8)
        keys = stretch.astype(np.int64) * grid.units + grid.unit[chosen]
        piece = np.unique(keys, return_inverse=True)[1]
        shares = np.bincount(piece, shares)
    wanted = max(budget * len(shares) / len(places), 24)
    chances = np.minimum(wanted * shares / shares.sum(), 1.0)
    # One pick in each unit of cumulative chance, at a place that follows no cycle in the data.
    ends = np.cumsum(chances)
    marks = np.arange(np.ceil(ends[-1]))
    hits = np.bincount(ends.searchsorted(marks + (0.5 + marks * 0.618034) % 1), minlength=len(ends))
    weights = np.where(chances < 1, hits[: len(ends)] / chances, 1.0)[piece]
    return Sample(places[weights > 0], weights[weights > 0])
