"""Which detected events belong to the calendar, so that a forecast must leave them in history.

Detection knows only smooth seasons, and takes a peak such as Christmas for an event. Taken out of
history, it would be missing from every forecast.
"""

from collections.abc import Sequence

import numpy as np

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.events.specs import EventEffect
from cfaas_compute.timeseries.gaps import mean_seen
from cfaas_compute.timeseries.recurring import Cycles


def are_seasonal(history: Floats, effects: Sequence[EventEffect], cycles: Cycles) -> Flags:
    """Those that lie on holidays, and those without which a year would be less like the next.

    With d the change in `history` over a year and g that in an effect, taking the effect out lowers
    the variance of d only if Cov(d, g) > Var(g) / 2.
    """
    steps, year = len(history), round(cycles.year or len(history))
    on_holiday = cycles.holidays[:steps].any(axis=1)
    changes = history[year:] - history[: max(steps - year, 0)]
    seen, changes = ~np.isnan(changes), np.nan_to_num(changes - mean_seen(changes))

    def is_seasonal(effect: EventEffect) -> bool:
        if not (life := effect.shape.within(0, steps)):
            return False
        added = np.zeros((steps, len(effect.series)))
        lived = slice(life.start, life.stop)
        added[lived] = effect.at(np.array(life)[:, None], effect.series)
        sizes = np.abs(added).sum(axis=1)
        if effect.shape.last is not None and sizes @ on_holiday > 0.75 * sizes.sum():
            return True
        own = np.where(seen[:, effect.series], added[year:] - added[: len(changes)], np.nan)
        own = np.nan_to_num(own - mean_seen(own))
        return bool(2 * (own * changes[:, effect.series]).sum() < (own**2).sum())

    if not (len(changes) or on_holiday.any()):
        return np.zeros(len(effects), bool)
    return np.array([is_seasonal(effect) for effect in effects], bool)
