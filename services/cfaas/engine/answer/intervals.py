"""From a delta's errors to the ends of its 95% interval."""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas_compute.arrays import DRAWS, Floats

MOST_FALL = 0.99
"""A level that multiplies an effect cannot fall by all of itself, and so cannot reverse it."""


def degrees_of_freedom(plan: ResolvedQuestion) -> float:
    """The degrees of freedom of the least certain part of the answer."""
    freedom = plan.fitted.model.degrees_of_freedom[plan.outcome]
    freedom = min(freedom, DRAWS) if plan.is_simulated else freedom
    return min([freedom] + [effect.degrees_of_freedom for _, effect in plan.removed])


def standard_errors(plan: ResolvedQuestion) -> float:
    """How many of them reach an end of the interval."""
    return _quantile(degrees_of_freedom(plan))


@lru_cache(1024)
def _quantile(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def margins(plan: ResolvedQuestion, estimates: Estimates, factor: float = 1.0) -> Floats:
    """[2, group]: how far each interval reaches below its delta, and above.

    With h the model's own margin, widened by `factor`, and s what the forecast's error does to the
    delta, it is √(h² + s²). A level that falls by a share r takes that share of h with it, so on
    that side it is √(h² + s² - min(r · h, s)²), and an effect whose sign is sure keeps it.
    """
    own = factor * standard_errors(plan) * estimates.errors
    if not (moves := estimates.level_moves).size:
        return np.array([own, own])
    shares = estimates.level_shares
    fall = np.abs(moves) * MOST_FALL / np.maximum(shares, MOST_FALL)
    falling = fall**2 - np.minimum(np.minimum(shares, MOST_FALL) * own[:, None], fall) ** 2
    sides = np.where([moves > 0, moves <= 0], falling, moves**2)
    return np.asarray(np.sqrt(own**2 + sides.sum(axis=-1)))


def half_widths(plan: ResolvedQuestion, estimates: Estimates) -> Floats:
    """The wider margin of each interval."""
    return np.asarray(margins(plan, estimates).max(axis=0))
