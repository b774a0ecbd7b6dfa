"""The jump in a driver that most likely set an event off."""

from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.gaps import interpolate

# An effect may lag its cause, so a trigger may come this many steps before the event.
TRIGGER_STEPS = 3
# The steps on each side that show which changes are ordinary for a driver.
TRIGGER_CONTEXT = 200
# A trigger is this many times larger than 95% of those changes.
TRIGGER_RATIO = 2.0


@dataclass(frozen=True)
class DriverJump:
    driver: int
    step: int
    jump: float


def find_trigger(start: int, drivers: Floats) -> DriverJump | None:
    """The most unusual jump on or just before step `start`, among `drivers` [steps, drivers].

    The drivers are the levers and conditions of the event's entity. A switch that flips every
    week is never a trigger.
    """
    first = max(start - TRIGGER_CONTEXT, 0)
    changes = np.diff(interpolate(drivers[first : start + TRIGGER_CONTEXT]), axis=0)
    near = np.arange(max(start - TRIGGER_STEPS, 1), min(start + 1, len(drivers))) - first - 1
    if len(changes) < 2 or not changes[near].any():
        return None
    sizes = np.abs(changes)
    usual = np.quantile(sizes, 0.95, axis=0, method="lower") + 1e-3 * sizes.max(axis=0)
    ratios = sizes[near] / (usual + 1e-300)
    row, driver = np.unravel_index(ratios.argmax(), ratios.shape)
    if ratios[row, driver] <= TRIGGER_RATIO:
        return None
    return DriverJump(int(driver), int(first + near[row] + 1), float(changes[near[row], driver]))
