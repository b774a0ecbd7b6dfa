"""Find the events in each series of a remainder."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.events import segments, sudden
from cfaas_compute.events.noise import Noise, fit_noise
from cfaas_compute.events.shapes import Shape

FEWEST_STEPS = 12
SCORE_SIGMAS = 3.0
SCORE_TAUS = 5
# On a very smooth course, a jolt below this share of the nearby spread is not worth remembering.
MATERIAL = 0.03
NEARBY_STEPS = 150
# So many events make a series look noisier than it is, and hide others. It is then searched again.
FEWEST_TO_MASK, MASKING_SHARE = 6, 0.01
# A shift matters for longer than a glitch on its start, and is kept unless this many times smaller.
DWARFING = 3


@dataclass(frozen=True)
class Candidate:
    """A detected event in one series. Its course is `effect` times the shape's regressor."""

    series: int
    shape: Shape
    effect: float  # in the remainder's units; for a ramp, the change each step
    sigmas: float  # the signed size in robust sigmas; for a ramp, what it built up
    score: float  # the anchor score; often 0 for a slow change
    confidence: float  # a ranking from 0.5, barely detected, to 1; not a probability


class _Found(NamedTuple):
    shape: Shape
    effect: float
    reach: int  # the steps over which the effect builds up
    margin: float  # over the threshold

    def displaces(self, other: "_Found") -> bool:
        is_glitch = other.shape.kind == "spike" and len(other.shape.core) == 1
        is_dwarfed = DWARFING * abs(self.effect) < abs(other.effect)
        return self.shape.kind == "shift" and is_glitch and not is_dwarfed


def detect_events(
    remainder: Floats,
    periods: tuple[float, ...] = (),
    tau: float = 7.0,
    scored_steps: int | None = None,
) -> list[Candidate]:
    """The events in `remainder` [steps, series], in order of time.

    `tau`, in steps, and `scored_steps` (L; five taus unless given) set the anchor score alone.
    """
    usable = np.flatnonzero((~np.isnan(remainder)).sum(axis=0) >= FEWEST_STEPS)
    if not len(usable):
        return []
    values = np.asarray(remainder[:, usable], dtype=float)
    first, found = fit_noise(values, periods), []
    scored_steps = scored_steps or int(SCORE_TAUS * tau) + 1
    for place, series in enumerate(usable.tolist()):
        noise, column, events = first, place, _series_events(first, place)
        if len(events) >= max(FEWEST_TO_MASK, MASKING_SHARE * len(values)):
            noise, column = fit_noise(values[:, [place]], periods, _course(events, len(values))), 0
            events = _series_events(noise, column)
        for shape, effect, reach, margin in events:
            sigmas = float(effect * reach / noise.sigma[shape.start, column])
            score = anchor_score(_surprise(noise, column, shape.start, scored_steps), tau)
            confidence = 1 - 0.5 * float(np.exp(-margin))
            found.append(Candidate(series, shape, effect, sigmas, score, confidence))
    return sorted(found, key=lambda one: (one.shape.start, one.series))


def anchor_score(sigmas: Floats, tau: float) -> float:
    """The sum of exp(-t / tau) over the steps t whose error, in sigmas, is past 3."""
    return float(np.exp(-np.flatnonzero(np.abs(sigmas) > SCORE_SIGMAS) / tau).sum())


def _series_events(noise: Noise, column: int) -> list[_Found]:
    """Sudden events, then slow changes in what is left."""
    rest = noise.adjusted[:, column].copy()
    found: list[_Found] = []
    errors, sigma = noise.errors[:, column], noise.sigma[:, column]
    for shape, effect, margin in sudden.sudden_events(errors, sigma, noise.filters[column]):
        nearby = rest[max(shape.start - NEARBY_STEPS, 0) : shape.start + NEARBY_STEPS]
        around = rest[max(shape.start - 1, 0) : shape.start + 2]
        if np.ptp(around) == 0 or abs(effect) < MATERIAL * np.nanstd(nearby):
            continue
        if shape.kind != "shift":
            life = shape.within(0, len(rest))
            rest[life.start : life.stop] -= effect * shape.regressor(life.stop, life.start)
        if _make_room(found, event := _Found(shape, effect, 1, margin)):
            found.append(event)
    seen, slow = np.flatnonzero(~np.isnan(rest)), []
    for change, effect, stop, margin in segments.slow_changes(rest[seen]):
        shape, reach = Shape(change.kind, int(seen[change.start])), 1
        if shape.kind == "ramp":
            reach = int(seen[stop - 1]) + 1 - shape.start
            effect *= (stop - change.start) / reach
        if _make_room(found, event := _Found(shape, effect, reach, margin)):
            slow.append(event)
    return found + slow


def _make_room(found: list[_Found], event: _Found) -> bool:
    """Remove those that it overlaps, if it displaces them all, and say whether it did."""
    rivals = [one for one in found if event.shape.overlaps(one.shape)]
    if not all(map(event.displaces, rivals)):
        return False
    for one in rivals:
        found.remove(one)
    return True


def _course(events: list[_Found], steps: int) -> Floats:
    """What the sudden ones add up to [steps, 1]."""
    course = np.zeros((steps, 1))
    for shape, effect, _, _ in events:
        if shape.kind != "ramp":
            life = shape.within(0, steps)
            course[life.start : life.stop, 0] += effect * shape.regressor(life.stop, life.start)
    return course


def _surprise(noise: Noise, column: int, start: int, steps: int) -> Floats:
    """The errors, in sigmas, of the forecast made just before `start`."""
    member = noise.filters[column]
    errors = np.nan_to_num(noise.errors[start : start + steps, [column]])
    spread = np.sqrt(np.cumsum(member.respond(np.eye(len(errors), 1)) ** 2))
    sigmas: Floats = member.respond(errors)[:, 0] / (noise.sigma[start, column] * spread)
    return sigmas
