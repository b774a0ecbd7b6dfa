"""A forecast's interval, from its errors at past origins on the same leads and entities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.timeseries.direct import recency
from cfaas_compute.timeseries.gaps import mean_seen

FEWEST_ORIGINS = 3
MOST_RESCALED = 3.0
"""Errors grow with the forecast, but one of nearly nothing says little about a large one."""


@dataclass(frozen=True, eq=False)
class PastErrors:
    """Arrays are [lead, origin, series], with NaN where nothing was recorded."""

    origins: Ints
    cycle: int
    """Leads that are this far apart are alike, as the same hour of two days is."""
    usual: Floats
    given: Floats
    """The errors that remain when the levers and conditions are known."""
    sizes: Floats | None
    """The forecasts, if errors are in proportion to them."""

    def half_width(self, lead: Ints, series: Ints, total: float, known: float) -> float:
        """Half the 95% interval of a `total` over some cells, given a `known` share of the causes.

        It is t · sqrt(mean(E²)), where E is one origin's error in the sum of those cells.
        Leads past the longest that was tried take the last ones' errors, grown as in a random walk.
        """
        leads, furthest = len(self.usual), int(lead.max()) + 1
        if furthest > leads:
            cycle = self.cycle if leads >= self.cycle else 1
            back = -(-(furthest - leads) // cycle) * cycle
            lead = (lead - back) % (leads // cycle * cycle)
        (usual, tests), (given, _) = (
            self._variance(errors, lead, series, total) for errors in (self.usual, self.given)
        )
        variance = ((1 - known) * usual + known * given) * max(furthest / leads, 1)
        # The members were weighed on these same errors, as in Akaike's final prediction error.
        variance *= 1 + 2 / tests
        return float(stdtrit(tests + 1, 0.975) * np.sqrt(variance))

    def _variance(
        self, errors: Floats, lead: Ints, series: Ints, total: float
    ) -> tuple[float, float]:
        """And how many of the origins' windows would fit side by side."""
        cells = errors[lead, :, series].astype(float)
        counts = (~np.isnan(cells)).sum(axis=0)
        usable = np.flatnonzero(counts > 0.7 * counts.max())
        if len(usable) < FEWEST_ORIGINS or counts.max() < len(lead) / 2:
            # An entity that is too new has the others' errors, all in one direction.
            return float(self._typical[lead].sum() ** 2), FEWEST_ORIGINS
        sums = len(lead) * mean_seen(cells)[usable]
        if self.sizes is not None:
            sizes = len(lead) * mean_seen(self.sizes[lead, :, series])[usable]
            ratios = abs(total) / (np.abs(sizes) + 1e-300)
            sums *= np.clip(ratios, 1 / MOST_RESCALED, MOST_RESCALED)
        tests = min(1 + np.ptp(self.origins[usable]) / (lead.max() + 1), len(usable))
        return float(np.average(sums**2, weights=recency(len(usable)))), float(tests)

    @cached_property
    def _typical(self) -> Floats:
        """[lead]: the root mean square error so far out, or nearer if that is larger."""
        squares = mean_seen(self.usual.reshape(len(self.usual), -1).astype(float) ** 2, axis=1)
        return np.sqrt(np.maximum.accumulate(squares))
