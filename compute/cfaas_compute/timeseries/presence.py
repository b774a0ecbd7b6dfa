"""Which units of a panel can be expected to have a row at each step to come."""

import numpy as np

from cfaas_compute.arrays import Ints
from cfaas_compute.scm.panel import Panel

USUAL_GAP = 0.99
"""Any unit may miss as many steps as this quantile of all units' gaps."""
LATE_SHARE = 0.02
"""A unit whose last row is this share of its life ago, or less, may only be reported late."""
STEADY_SHARE = 0.5
"""Units that have rows on fewer of their steps are a log of visits, whose number is unknown."""


def continuing_units(panel: Panel) -> Ints:
    """Those that have not been silent for longer than before. None, if they come and go."""
    order = np.argsort(panel.unit, kind="stable")
    step, unit = panel.step[order].astype(np.int64), panel.unit[order]
    starts = np.flatnonzero(np.r_[True, unit[1:] != unit[:-1]])
    rows = np.diff(np.r_[starts, len(unit)])
    first, last, end = step[starts], step[starts + rows - 1], panel.step[-1]
    gaps = np.diff(step, prepend=0) - 1
    gaps[starts] = 0
    between = np.delete(gaps, starts)
    usual = np.quantile(between, USUAL_GAP) if len(between) else 0.0
    allowed = np.maximum(np.maximum.reduceat(gaps, starts), usual)
    going = end - last <= np.maximum(allowed, LATE_SHARE * (last - first + 1))
    is_steady = rows[going].sum() >= STEADY_SHARE * (end - first[going] + 1).sum()
    return np.asarray(unit[starts[going & is_steady]])
