"""Which of very many entities deserve a search of their own. It takes a few passes over the rows.

With z an entity's residuals in its own sigmas, less the mean of all entities on that step,

    contrast_w[t] = mean(z[t : t + w]) - mean(z[t - BEFORE : t])

is the moving sum statistic (Eichinger and Kirch, 2018), which peaks where an event starts.
"""

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.events.detect.candidates import FEWEST_STEPS

# One step finds a spike, and several a smaller shift.
WIDTHS, BEFORE = (1, 6), 6
# In standard errors. Normal noise passes it on about one row in a million.
STANDS_OUT = 5.0
# An entity's sigma leans on the typical one as much as on this many of its own rows.
PRIOR_ROWS = 4


def screen(unit: Ints, step: Ints, residuals: Floats, units: int) -> tuple[Floats, Ints]:
    """[units]: each one's largest contrast, or 0 if none stands out, and the step that it is on.

    The other arrays are [rows], in order of time.
    """
    peaks, steps = np.zeros(units), np.zeros(units, int)
    order = np.argsort(unit, kind="stable")
    order = order[np.bincount(unit, minlength=units)[unit[order]] >= FEWEST_STEPS]
    if not len(order):
        return peaks, steps
    unit, step, z = unit[order], step[order], residuals[order]
    z = z - _means(unit, z)
    z /= _sigmas(unit, z)
    z -= _means(step, np.clip(z, *np.quantile(z, [0.001, 0.999])))
    sums, row = np.r_[0, z.cumsum()], np.arange(len(z))
    first, stop = unit.searchsorted(unit), unit.searchsorted(unit, "right")
    back, largest = np.minimum(row - first, BEFORE), np.zeros(len(z))
    for width in WIDTHS:
        on, earlier = np.minimum(stop - row, width), np.maximum(back, 1)
        contrast = (sums[row + on] - sums[row]) / on - (sums[row] - sums[row - back]) / earlier
        contrast *= (back > 0) / np.sqrt(1 / on + 1 / earlier)
        # Entities that wander have larger contrasts throughout.
        contrast /= max(1.4826 * float(np.median(np.abs(contrast))), 1.0)
        largest = np.where(np.abs(contrast) > np.abs(largest), contrast, largest)
    found = np.flatnonzero(np.abs(largest) > STANDS_OUT)
    found = found[np.argsort(np.abs(largest[found]), kind="stable")]
    peaks[unit[found]], steps[unit[found]] = largest[found], step[found]
    return peaks, steps


def _means(group: Ints, values: Floats) -> Floats:
    return np.asarray((np.bincount(group, values) / np.maximum(np.bincount(group), 1))[group])


def _sigmas(unit: Ints, values: Floats) -> Floats:
    """[rows]: from winsorised mean absolute changes, which are 1.128 sigmas in normal noise."""
    changes = np.abs(np.diff(values, prepend=values[0])) * (np.diff(unit, prepend=unit[0]) == 0)
    own, rows = (
        _means(unit, np.minimum(changes, 3 * _means(unit, changes))),
        np.bincount(unit)[unit],
    )
    return np.asarray(
        (rows * own + PRIOR_ROWS * np.median(own)) / (rows + PRIOR_ROWS) / 1.128 + 1e-100
    )
