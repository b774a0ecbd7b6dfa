"""Events that open with a large prediction error, told apart by the errors that follow."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cfaas_compute.arrays import Floats
from cfaas_compute.events.shapes import HALF_LIVES, Shape
from cfaas_compute.smoothing import Member

CANDIDATE_SIGMAS = 3.0
THRESHOLD = 3.4
LONGEST_SPIKE = 14
FOOTPRINT_STEPS = 64

SHAPES = (
    *(Shape("spike", 0, end) for end in range(LONGEST_SPIKE)),
    *(Shape("decay", 0, half_life=half_life) for half_life in HALF_LIVES[:4]),
    Shape("shift", 0),
)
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
    footprints = _footprints(member)
    margins = (LONGEST_SPIKE, len(footprints))
    rest = np.pad(np.nan_to_num(errors), margins)
    precision = np.pad(~np.isnan(errors) / sigma**2, margins)
    rests, precisions = (sliding_window_view(one, len(footprints)) for one in (rest, precision))

    def take_out(step: int) -> _Match | None:
        if rest[step] ** 2 * precision[step] <= CANDIDATE_SIGMAS**2:
            return None
        starts = slice(step - LONGEST_SPIKE, step + 1)
        information = precisions[starts] @ footprints**2 + 1e-300
        sizes = (rests[starts] * precisions[starts]) @ footprints / information
        gains = (sizes**2 * information - PENALTIES) * (precision[starts, None] > 0)
        offset, index = divmod(best := int(gains.argmax()), len(SHAPES))
        if gains.item(best) <= THRESHOLD**2:
            return None
        match = _Match(step, starts.start + offset, index, sizes.item(best), gains.item(best))
        rest[match.start : match.start + len(footprints)] -= match.size * footprints[:, index]
        return match

    def again(match: _Match) -> _Match | None:
        rest[match.start : match.start + len(footprints)] += match.size * footprints[:, match.shape]
        return take_out(match.step)

    squares = rest**2 * precision
    candidates = np.flatnonzero(squares > CANDIDATE_SIGMAS**2)
    largest_first = candidates[np.argsort(-squares[candidates], kind="stable")].tolist()
    matches = list(filter(None, map(take_out, largest_first)))
    for match in filter(None, map(again, matches)) if len(matches) > 1 else matches:
        shape = _moved(SHAPES[match.shape], match.start - LONGEST_SPIKE, len(errors))
        yield shape, match.size, match.gain**0.5 - THRESHOLD


@lru_cache(maxsize=64)
def _footprints(member: Member) -> Floats:
    """The errors [steps, shape] that each shape of size 1 leaves behind."""
    steps = FOOTPRINT_STEPS + 4 * member.period
    return member.whiten(np.column_stack([shape.regressor(steps) for shape in SHAPES]))


def _moved(shape: Shape, start: int, steps: int) -> Shape:
    end = None if shape.end is None else min(start + shape.end, steps - 1)
    return Shape(shape.kind, start, end, shape.half_life)
