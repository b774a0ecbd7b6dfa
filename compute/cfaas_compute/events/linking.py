"""What a detected event belongs with: its other sightings, and its likely trigger."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cfaas_compute.arrays import Floats
from cfaas_compute.events.detection import Candidate
from cfaas_compute.events.shapes import SLACK
from cfaas_compute.timeseries.gaps import interpolate

TRIGGER_STEPS = 3
TRIGGER_CONTEXT = 200
# A trigger is this many times larger than 95% of the driver's nearby changes.
TRIGGER_RATIO = 2.0
# Sightings that chance would bring together less often than this are one event, however unlike.
COINCIDENCE = 0.001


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


def link_candidates(
    candidates: Sequence[Candidate], outcomes: Sequence[str], steps: int
) -> list[list[int]]:
    """As `group_candidates`, but for unlike sightings that met by chance in a busy panel."""
    linked: list[list[int]] = []
    waiting = list(range(len(candidates)))
    while waiting:
        groups = group_candidates([candidates[index] for index in waiting])
        groups, waiting = [[waiting[at] for at in group] for group in groups], []
        for first, *rest in groups:
            usual = (len(candidates) - len(rest) - 1) * (len(candidates[first].shape.core) + 2)
            strays = []
            if rest and special.pdtrc(len(rest) - 1, usual / steps) > COINCIDENCE:
                strays = [
                    at
                    for at in rest
                    if not _alike(
                        candidates[first], candidates[at], outcomes[first] == outcomes[at]
                    )
                ]
            linked.append([first, *(at for at in rest if at not in strays)])
            waiting += strays
    return sorted(linked, key=lambda group: candidates[group[0]].shape.start)


def _alike(one: Candidate, other: Candidate, same_outcome: bool) -> bool:
    if one.series == other.series or min(one.series, other.series) < 0:
        return True
    lasts = one.shape.kind in SLACK, other.shape.kind in SLACK
    opposed = same_outcome and one.effect * other.effect < 0
    return lasts[0] == lasts[1] and not opposed and abs(one.shape.start - other.shape.start) <= 1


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
