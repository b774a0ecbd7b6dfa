"""What a model's mechanisms were learned on, by which a refit judges whether they still serve."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cfaas.engine.fit.learner import Learner
from cfaas.engine.ports import Event
from cfaas_compute.arrays import Floats

FEWEST_ROWS = 2000
"""A smaller table is quick to learn again."""
MOST_GROWTH = 1.05
MOST_VARIATION = 1.15
"""New rows may teach more than their number says, as when a lever is first tried in earnest."""
MARGIN = 0.1
"""How far new values may lie outside the learned range, as a share of it."""


@dataclass(frozen=True, eq=False)
class TrainingSummary:
    rows: int
    declared: str
    """A digest of the declared events."""
    periods: tuple[float, ...]
    ranges: dict[str, tuple[float, float]]
    variation: dict[str, Floats]
    """A number's sum of squares about its mean, or the rows at each level."""

    @classmethod
    def of(cls, learner: Learner, declared: Sequence[Event]) -> "TrainingSummary":
        """`learner` has no outcome yet."""
        frame, ranges, variation = learner.frame, {}, {}
        for name in sorted(frame.columns.keys() - frame.spec.labels):
            values = learner.values[name][frame.known(name)]
            if levels := frame.columns[name].levels:
                variation[name] = np.bincount(values.astype(int), minlength=len(levels)) * 1.0
            else:
                variation[name] = np.array([values.var() * len(values)])
                ranges[name] = float(values.min()), float(values.max())
        told = "".join(event.model_dump_json() for event in declared)
        digest = hashlib.sha256(told.encode()).hexdigest()
        return cls(frame.rows, digest, learner.periods, ranges, variation)

    def serves(self, now: "TrainingSummary") -> bool:
        """Whether learning on `now`, which has the same columns and levels, would add little."""
        return (
            FEWEST_ROWS <= self.rows < now.rows <= MOST_GROWTH * self.rows
            and now.declared == self.declared
            and len(now.periods) == len(self.periods)
            and all(map(_about_equal, now.periods, self.periods))
            and all(inside(now.ranges[name], *ends) for name, ends in self.ranges.items())
            and all(
                (now.variation[name] <= MOST_VARIATION * learned).all()
                for name, learned in self.variation.items()
            )
        )


def _about_equal(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=0.01)


def inside(ends: tuple[float, float], low: float, high: float) -> bool:
    margin = MARGIN * (high - low)
    return low - margin <= ends[0] and ends[1] <= high + margin
