"""Events that open with a large prediction error, told apart by the errors that follow."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import convolution_matrix

from cfaas_compute.arrays import Floats
from cfaas_compute.events.shapes import HALF_LIVES, Shape
from cfaas_compute.timeseries import Member

CANDIDATE_SIGMAS = 3.0
THRESHOLD = 3.4
LONGEST_SPIKE = 14
FOOTPRINT_STEPS = 64
MARGIN = 2 * LONGEST_SPIKE

SHAPES = (
    *(Shape("spike", 0, end) for end in range(LONGEST_SPIKE)),
    *(Shape("decay", 0, half_life=half_life) for half_life in HALF_LIVES[:4]),
    Shape("shift", 0),
)
SHIFT = len(SHAPES) - 1
# In squared standard errors: a shape with a length or rate to choose must fit that much better.
PENALTIES = np.array([0.0 if one.kind == "shift" or one.end == 0 else 8.0 for one in SHAPES])


class _Match(NamedTuple):
    """The footprint that best explains the large error at `step`."""

    step: int
    start: int
    shape: int
    size: float
    gain: float


def sudden_events(
    errors: Floats, sigma: Floats, member: Member
) -> Iterator[tuple[Shape, float, float]]:
    """Each event's shape, size and margin over the threshold, largest error first.

    An event's footprint is taken out of the errors before the next is sought, so that the
    filter's recovery from one event is not a second event. Each is then judged again without the
    others, for a neighbour that was still in the errors can make a spike look like a slow decay.
    """
    margins = (MARGIN, MARGIN + len(_footprints(member)))
    precision = np.pad(~np.isnan(errors) / sigma**2, margins)
    pursuit = _Pursuit(np.pad(np.nan_to_num(errors), margins), precision, member)
    squares = pursuit.rest**2 * precision
    candidates = np.flatnonzero(squares > CANDIDATE_SIGMAS**2)
    largest_first = candidates[np.argsort(-squares[candidates], kind="stable")].tolist()
    matches = list(filter(None, map(pursuit.take_out, largest_first)))
    if len(matches) > 1:
        matches = list(filter(None, map(pursuit.again, matches)))
    for step in [match for match in matches if SHAPES[match.shape].end != 0]:
        matches = pursuit.redated(step, matches) if step in matches else matches
    for match in matches:
        shape = _moved(SHAPES[match.shape], match.start - MARGIN, len(errors))
        yield shape, match.size, match.gain**0.5 - THRESHOLD


class _Pursuit:
    """`rest` holds the errors that no match has explained."""

    def __init__(self, rest: Floats, precision: Floats, member: Member) -> None:
        self.rest, self._precision, self._member = rest, precision, member
        self._footprints = _footprints(member)
        self._rests = sliding_window_view(rest, len(self._footprints))
        self._precisions = sliding_window_view(precision, len(self._footprints))

    def take_out(self, step: int) -> _Match | None:
        if self.rest[step] ** 2 * self._precision[step] <= CANDIDATE_SIGMAS**2:
            return None
        starts = slice(step - LONGEST_SPIKE, step + 1)
        precisions = self._precisions[starts]
        information = precisions @ self._footprints**2 + 1e-300
        sizes = (self._rests[starts] * precisions) @ self._footprints / information
        gains = (sizes**2 * information - PENALTIES) * (precisions[:, :1] > 0)
        offset, index = divmod(best := int(gains.argmax()), len(SHAPES))
        if gains.item(best) <= THRESHOLD**2:
            return None
        match = _Match(step, starts.start + offset, index, sizes.item(best), gains.item(best))
        self._put_back([match], -1)
        return match

    def again(self, match: _Match) -> _Match | None:
        self._put_back([match])
        return self.take_out(match.step)

    def redated(self, step: _Match, matches: list[_Match]) -> list[_Match]:
        """A glitch beside a shift passes for its start or end, until both are sought at once."""
        near = [match for match in matches if abs(match.start - step.start) <= LONGEST_SPIKE]
        reach = slice(step.start - MARGIN, step.start + MARGIN + len(self._footprints))
        kept, cost = self.rest[reach].copy(), self._cost(reach, near)
        self._put_back(near)
        pair = self._best_pair(step.start - LONGEST_SPIKE)
        if pair and (pair[0].start, pair[0].shape) != (step.start, step.shape):
            self._put_back(pair, -1)
            pair += filter(None, (self.take_out(m.step) for m in near if m.step == m.start))
            if self._cost(reach, pair) < cost:
                return [match for match in matches if match not in near] + pair
        self.rest[reach] = kept
        return matches

    def _best_pair(self, first: int) -> list[_Match]:
        """The shift and the spike from `first` on that explain most, if each stands out."""
        shifts, spikes = _rivals(self._member)
        rest, precision = (one[first : first + len(shifts)] for one in (self.rest, self._precision))
        # Arrays are [the shift's start, the spike's].
        own, other = np.broadcast_arrays((precision @ shifts**2)[:, None], precision @ spikes**2)
        pull, other_pull = ((rest * precision) @ shifts)[:, None], (rest * precision) @ spikes
        shared, seen = (shifts.T * precision) @ spikes, precision[: len(own)] > 0
        determinant = own * other - shared**2
        distinct = (determinant > 1e-6 * own * other) & seen & seen[:, None]
        with np.errstate(all="ignore"):
            sizes = np.array([other * pull - shared * other_pull, own * other_pull - shared * pull])
            sizes /= determinant
            gains = sizes**2 * determinant / [other, own]
            together = sizes[0] * pull + sizes[1] * other_pull
        if not (allowed := distinct & (gains > THRESHOLD**2).all(axis=0)).any():
            return []
        shift, spike = divmod(int(np.where(allowed, together, 0).argmax()), len(seen))
        found = (first + shift, first + spike), sizes[:, shift, spike], gains[:, shift, spike]
        return [
            _Match(start, start, shape, float(size), float(gain))
            for shape, start, size, gain in zip((SHIFT, 0), *found, strict=True)
        ]

    def _cost(self, reach: slice, matches: list[_Match]) -> float:
        prices = (THRESHOLD**2 + PENALTIES[match.shape] for match in matches)
        return float(self.rest[reach] ** 2 @ self._precision[reach] + sum(prices))

    def _put_back(self, matches: list[_Match], sign: int = 1) -> None:
        for match in matches:
            footprint = sign * match.size * self._footprints[:, match.shape]
            self.rest[match.start : match.start + len(footprint)] += footprint


@lru_cache(maxsize=64)
def _footprints(member: Member) -> Floats:
    """The errors [steps, shape] that each shape of size 1 leaves behind."""
    steps = FOOTPRINT_STEPS + 4 * member.period
    return member.whiten(np.column_stack([shape.regressor(steps) for shape in SHAPES]))


@lru_cache(maxsize=64)
def _rivals(member: Member) -> tuple[Floats, Floats]:
    """The footprints [steps, start] of a shift and of a one-step spike, on neighbouring steps."""
    starts = 2 * LONGEST_SPIKE + 1
    shift, spike = (convolution_matrix(_footprints(member)[:, at], starts) for at in (SHIFT, 0))
    return shift, spike


def _moved(shape: Shape, start: int, steps: int) -> Shape:
    end = None if shape.end is None else min(start + shape.end, steps - 1)
    return Shape(shape.kind, start, end, shape.half_life)
