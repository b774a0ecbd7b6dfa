"""How unlike its history a column's new rows are, beyond what size and season explain.

Each measure is a Kullback-Leibler divergence of the new rows from the history. The same measure,
taken of earlier runs of as many rows against what preceded them, is the allowance: it holds the
column's own sampling noise, seasons and trend.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import rel_entr

from cfaas_compute.arrays import Floats, Ints

Divergence = Callable[[Floats, Floats], float]

FEWEST_ROWS = 24
"""A shorter history says too little of what is ordinary."""
REFERENCE_RUNS = 48
"""Enough earlier runs to place a 95th percentile."""
MARGIN = 3.0
"""The allowance is this many times the 95th percentile of the earlier runs' divergences."""
FEWEST_FOR_SD = 4
"""Fewer rows are judged by their level alone."""
NARROWEST = 1e-3
"""A floor on relative standard deviations, which keeps the divergence finite."""


def excess_divergence(
    measure: Divergence, history: Floats, new: Floats, season: int = 0, *, restated: bool = False
) -> float:
    """The divergence of `new` [rows] from `history` [rows] beyond the allowance, or 0.

    `season` is the rows in a year. `restated` rows take the place of most of the history.
    """
    if len(history) < FEWEST_ROWS or not len(new):
        return 0.0
    size = min(len(new), len(history) // 6)
    starts = np.unique(
        np.linspace(len(history) // 3, len(history) - size, REFERENCE_RUNS).astype(int)
    )
    earlier = [_nearest(measure, history[:at], history[at : at + size], season) for at in starts]
    usual = float(np.quantile(earlier, 0.95))
    if restated:
        # They span the same seasons as the history, which leaves only their own noise.
        return max(measure(history, new) - MARGIN * usual * size / len(new), 0)
    return max(_nearest(measure, history, new, season) - MARGIN * usual, 0)


def normal_divergence(history: Floats, new: Floats) -> float:
    """(r^2 + d^2 - 1) / 2 - log r, for the ratio r of deviations and standardised mean gap d."""
    sd = max(float(history.std()), NARROWEST * float(np.abs(history).mean()))
    if not sd:
        return 0.0  # A column of zeros has no unit to change.
    ratio = max(float(new.std()) / sd, NARROWEST) if len(new) >= FEWEST_FOR_SD else 1.0
    if ratio < 1 and not (new.std() and (new != new[0]).mean() > 0.5):
        ratio = 1.0  # A setting that is held for a while has not changed its scale.
    gap = float(new.mean() - history.mean()) / sd
    return float(-np.log(ratio) + (ratio**2 + gap**2 - 1) / 2)


def categorical_divergence(history: Floats, new: Floats) -> float:
    """sum(p log(p / q)) over levels. One that history lacks counts as a hundredth of a row."""
    codes: tuple[Ints, Ints] = history.astype(int), new.astype(int)
    width = max(int(part.max()) for part in codes) + 1
    before, after = (np.bincount(part, minlength=width) for part in codes)
    return float(rel_entr(after / len(new), np.maximum(before, 0.01) / len(history)).sum())


def unseen_divergence(history: Floats, new: Floats) -> float:
    """The part of `categorical_divergence` that comes from levels which history lacks."""
    share = float(np.isin(new, history, invert=True).mean())
    return float(rel_entr(share, 0.01 / len(history))) if share else 0.0


def _nearest(measure: Divergence, history: Floats, new: Floats, season: int) -> float:
    """From the likest of: all of history, its latest part, and the same time a year before."""
    rows = max(2 * len(new), FEWEST_ROWS)
    references = [history, history[-rows:]]
    if 0 < season <= len(history) - rows // 2:
        then = len(history) - season
        references.append(history[then - rows // 2 : then + len(new) + rows // 2])
    return min(measure(reference, new) for reference in references)
