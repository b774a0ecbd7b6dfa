"""The few segments that carry most of a gap, by a greedy search.

A segment with gap g and volume v scores g² / v, the fall in squared error that a regression tree
gets from giving it a rate of its own. Each search adds the best further column while that raises
the score, and the next runs on the rows that are left, so the cost is linear in the columns.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints

MOST_SEGMENTS = 5
LEAST_SHARE = 0.1
"""A segment has this much of the gap beyond what its volume would give it."""
ENOUGH, MOST = 0.8, 0.5
"""The search ends at the first share of the gap, and has found nothing under the second."""


class Segment(NamedTuple):
    where: dict[str, int]
    gap: float


def find_segments(
    columns: Mapping[str, Ints], gaps: Floats, volumes: Floats, may_show: Callable[[Flags], bool]
) -> list[Segment]:
    """All arrays are [rows]. No two segments share a row, and the largest comes first."""
    if not (gaps.sum() and volumes.sum()):
        return []
    shares, volumes = gaps / gaps.sum(), volumes / volumes.sum()
    found: list[Segment] = []
    taken = np.zeros(len(gaps), bool)
    while len(found) < MOST_SEGMENTS and shares[taken].sum() < ENOUGH:
        where: dict[str, int] = {}
        rows, score = np.ones(len(gaps), bool), 0.0
        while True:
            best = None
            for name in (one for one in columns if one not in where):
                codes = columns[name]
                share, volume, overlap = (
                    np.bincount(codes, its * rows) for its in (shares, volumes, taken)
                )
                fits = (share - volume >= LEAST_SHARE) & (overlap == 0)
                scores = np.where(fits, share**2 / np.maximum(volume, 1 / len(gaps) ** 2), 0)
                for code in np.argsort(-scores)[:MOST_SEGMENTS].tolist():
                    if scores[code] > score * (1 + 1e-9) and may_show(rows & (codes == code)):
                        best, score = (name, code), scores[code]
            if best is None:
                break
            where[best[0]], rows = best[1], rows & (columns[best[0]] == best[1])
        if not where:
            break
        found.append(Segment(where, float(gaps[rows].sum())))
        taken |= rows
    return sorted(found, key=lambda one: -abs(one.gap)) if shares[taken].sum() >= MOST else []
