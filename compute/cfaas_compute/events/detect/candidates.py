"""Candidate events in each series: abrupt ones by matching pursuit, slow ones as changepoints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.events.detect import changepoints, matching_pursuit
from cfaas_compute.events.detect.innovations import Innovations, fit_innovations
from cfaas_compute.events.shapes import Shape

# A shorter series gives no usable sigma.
FEWEST_STEPS = 12
# The anchor score counts errors past three sigmas, as a control chart does.
SCORE_SIGMAS = 3.0
# After five time constants a step's weight in the score is below 1%.
SCORE_TAUS = 5
# In a very smooth series sigma is tiny. A jump below this share of the standard deviation within
# NEARBY_STEPS is then significant, but too small to matter.
MATERIAL = 0.03
NEARBY_STEPS = 150
# So many events make a series look noisier than it is, and hide others. It is then searched again.
FEWEST_TO_MASK, MASKING_SHARE = 6, 0.01
# A shift matters for longer than a glitch on its start, and is kept unless this many times smaller.
DWARFING = 3


@dataclass(frozen=True)
class Candidate:
    """A detected event in one series. Its path is `effect` times the shape's regressor."""

    series: int
    shape: Shape
    effect: float  # in the remainder's units; for a ramp, the change each step
    sigmas: float  # the signed size in robust sigmas; for a ramp, what it built up
    score: float  # the anchor score; often 0 for a slow change
    confidence: float  # a ranking from 0.5, barely detected, to 1; not a probability


class _Found(NamedTuple):
    shape: Shape
    effect: float
    duration: int  # the steps over which the effect builds up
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
    first, found = fit_innovations(values, periods), []
    scored_steps = scored_steps or int(SCORE_TAUS * tau) + 1
    for place, series in enumerate(usable.tolist()):
        innovations, column, events = first, place, _series_events(first, place)
        if len(events) >= max(FEWEST_TO_MASK, MASKING_SHARE * len(values)):
            innovations, column = (
                fit_innovations(values[:, [place]], periods, _abrupt_effects(events, len(values))),
                0,
            )
            events = _series_events(innovations, column)
        for shape, effect, duration, margin in events:
            sigmas = float(effect * duration / innovations.sigma[shape.start, column])
            score = anchor_score(
                _forecast_errors(innovations, column, shape.start, scored_steps), tau
            )
            confidence = 1 - 0.5 * float(np.exp(-margin))
            found.append(Candidate(series, shape, effect, sigmas, score, confidence))
    return sorted(found, key=lambda one: (one.shape.start, one.series))


def anchor_score(sigmas: Floats, tau: float) -> float:
    """The sum of exp(-t / tau) over the steps t whose error, in sigmas, is past 3."""
    return float(np.exp(-np.flatnonzero(np.abs(sigmas) > SCORE_SIGMAS) / tau).sum())


def _series_events(innovations: Innovations, column: int) -> list[_Found]:
    """Sudden events, then slow changes in what is left."""
    residuals = innovations.adjusted[:, column].copy()
    found: list[_Found] = []
    errors, sigma = innovations.errors[:, column], innovations.sigma[:, column]
    for shape, effect, margin in matching_pursuit.match_shapes(
        errors, sigma, innovations.filters[column]
    ):
        nearby = residuals[max(shape.start - NEARBY_STEPS, 0) : shape.start + NEARBY_STEPS]
        around = residuals[max(shape.start - 1, 0) : shape.start + 2]
        if np.ptp(around) == 0 or abs(effect) < MATERIAL * np.nanstd(nearby):
            continue
        if shape.kind != "shift":
            active = shape.within(0, len(residuals))
            residuals[active.start : active.stop] -= effect * shape.regressor(
                active.stop, active.start
            )
        if _make_room(found, event := _Found(shape, effect, 1, margin)):
            found.append(event)
    seen, slow = np.flatnonzero(~np.isnan(residuals)), []
    for change, effect, stop, margin in changepoints.find_changepoints(residuals[seen]):
        shape, duration = Shape(change.kind, int(seen[change.start])), 1
        if shape.kind == "ramp":
            duration = int(seen[stop - 1]) + 1 - shape.start
            effect *= (stop - change.start) / duration
        if _make_room(found, event := _Found(shape, effect, duration, margin)):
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


def _abrupt_effects(events: list[_Found], steps: int) -> Floats:
    """[steps, 1]: the sum of the events' effects, apart from ramps."""
    total = np.zeros((steps, 1))
    for shape, effect, _, _ in events:
        if shape.kind != "ramp":
            active = shape.within(0, steps)
            total[active.start : active.stop, 0] += effect * shape.regressor(
                active.stop, active.start
            )
    return total


def _forecast_errors(innovations: Innovations, column: int, start: int, steps: int) -> Floats:
    """The standardised errors [steps] of the forecast made just before `start`.

    With innovations e and impulse response psi, the error h steps ahead is sum_{j<=h} psi_j
    e_{h-j}, and its variance is sigma^2 sum_{j<=h} psi_j^2.
    """
    smoother = innovations.filters[column]
    errors = np.nan_to_num(innovations.errors[start : start + steps, [column]])
    growth = np.sqrt(np.cumsum(smoother.respond(np.eye(len(errors), 1)) ** 2))
    sigmas: Floats = smoother.respond(errors)[:, 0] / (innovations.sigma[start, column] * growth)
    return sigmas
