"""What a detected event belongs with: its other sightings, and its likely trigger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cfaas_compute.events.detection import Candidate
from cfaas_compute.smoothing.gaps import Floats, interpolate

TRIGGER_STEPS = 3
TRIGGER_CONTEXT = 200
# A trigger is this many times larger than 95% of the driver's nearby changes.
TRIGGER_RATIO = 2.0


@dataclass(frozen=True)
class Trigger:
    driver: int
    step: int
    jump: float


def group_candidates(candidates: Sequence[Candidate]) -> list[list[int]]:
    """The indices of the candidates that are one event, in order of time, the surest first.

    Candidates may come from several outcomes. One joins a group only by overlapping its first,
    so groups cannot chain.
    """
    groups: list[list[int]] = []
    led_from: dict[int, int] = {}
    ranks = [(-one.confidence, -abs(one.sigmas)) for one in candidates]
    for index in sorted(range(len(ranks)), key=ranks.__getitem__):
        core = candidates[index].shape.core
        group = min((led_from[step] for step in core if step in led_from), default=len(groups))
        if group == len(groups):
            groups.append([])
            led_from.update(dict.fromkeys(core, group))
        groups[group].append(index)
    return sorted(groups, key=lambda group: candidates[group[0]].shape.start)


def find_trigger(start: int, drivers: Floats) -> Trigger | None:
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
    return Trigger(int(driver), int(first + near[row] + 1), float(changes[near[row], driver]))
