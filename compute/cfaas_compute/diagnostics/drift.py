"""How unlike its history a column's new rows are, beyond what size and season explain.

Each measure is a Kullback-Leibler divergence of the new rows from the history. The same measure,
taken of earlier runs of as many rows against what preceded them, is the allowance: it holds the
column's own sampling noise, seasons and trend.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import rel_entr

from cfaas_compute.arrays import Floats, Ints

Measure = Callable[[Floats, Floats], float]

FEWEST_ROWS = 24
"""A shorter history says too little of what is ordinary."""
REPLAYS = 48
MARGIN = 3.0
"""The allowance is this many times what the most unusual of the replays needed."""
SPREAD_ROWS = 4
"""Fewer rows are judged by their level alone."""
NARROWEST = 1e-3


def excess(
    measure: Measure, history: Floats, new: Floats, season: int = 0, *, restated: bool = False
) -> float:
    """`season` is the rows in a year. `restated` rows take the place of most of the history."""
    if len(history) < FEWEST_ROWS or not len(new):
        return 0.0
    size = min(len(new), len(history) // 6)
    starts = np.unique(np.linspace(len(history) // 3, len(history) - size, REPLAYS).astype(int))
    replays = [_nearest(measure, history[:at], history[at : at + size], season) for at in starts]
    usual = float(np.quantile(replays, 0.95))
    if restated:
        # They span the same seasons as the history, which leaves only their own noise.
        return max(measure(history, new) - MARGIN * usual * size / len(new), 0)
    return max(_nearest(measure, history, new, season) - MARGIN * usual, 0)


def of_numbers(history: Floats, new: Floats) -> float:
    """Between normal distributions with their means and spreads."""
    spread = max(float(history.std()), NARROWEST * float(np.abs(history).mean()))
    if not spread:
        return 0.0  # A column of zeros has no unit to change.
    ratio = max(float(new.std()) / spread, NARROWEST) if len(new) >= SPREAD_ROWS else 1.0
    if ratio < 1 and not (new.std() and (new != new[0]).mean() > 0.5):
        ratio = 1.0  # A setting that is held for a while has not changed its scale.
    gap = float(new.mean() - history.mean()) / spread
    return float(-np.log(ratio) + (ratio**2 + gap**2 - 1) / 2)


def of_levels(history: Floats, new: Floats) -> float:
    """Between shares of levels. A level that history lacks counts as a hundredth of a row."""
    codes: tuple[Ints, Ints] = history.astype(int), new.astype(int)
    width = max(int(part.max()) for part in codes) + 1
    before, after = (np.bincount(part, minlength=width) for part in codes)
    return float(rel_entr(after / len(new), np.maximum(before, 0.01) / len(history)).sum())


def of_novelty(history: Floats, new: Floats) -> float:
    """The part of `of_levels` that comes from levels which history lacks."""
    share = float(np.isin(new, history, invert=True).mean())
    return float(rel_entr(share, 0.01 / len(history))) if share else 0.0


def _nearest(measure: Measure, history: Floats, new: Floats, season: int) -> float:
    """From the likest of: all of history, its latest part, and the same time a year before."""
    reach = max(2 * len(new), FEWEST_ROWS)
    references = [history, history[-reach:]]
    if 0 < season <= len(history) - reach // 2:
        then = len(history) - season
        references.append(history[then - reach // 2 : then + len(new) + reach // 2])
    return min(measure(reference, new) for reference in references)
