"""Abrupt events, found in a series' innovations by matching pursuit (Mallat and Zhang, 1993).

A shape of size 1 leaves a signature x in the innovations e. With weights w = 1 / sigma^2,

    size = sum(w x e) / sum(w x^2)
    gain = size^2 sum(w x^2) - penalty

so the gain is a penalised squared z statistic. The signature with the largest gain is subtracted
and the search goes on, as in Chen and Liu's (1993) detection of outliers and level shifts.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import convolution_matrix

from cfaas_compute.arrays import Floats
from cfaas_compute.events.shapes import HALF_LIVES, Shape
from cfaas_compute.timeseries import ExponentialSmoother

# Shapes are matched only around errors past this, which 0.3% of normal errors are.
CANDIDATE_SIGMAS = 3.0
# The z statistic that a match needs: above CANDIDATE_SIGMAS, as many shapes are tried.
THRESHOLD = 3.4
# Two weeks of daily steps. A longer one is found as two shifts.
LONGEST_SPIKE = 14
# By then the slowest filter, at a rate of 0.08, has absorbed over 99% of a shift.
SIGNATURE_STEPS = 64
# Padding, so that the starts tried around any step lie inside the arrays.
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
    """The signature that best explains the large error at `step`."""

    step: int
    start: int
    shape: int
    size: float
    gain: float


def match_shapes(
    errors: Floats, sigma: Floats, smoother: ExponentialSmoother
) -> Iterator[tuple[Shape, float, float]]:
    """Each event's shape, size and margin over the threshold, largest error first.

    `errors` and `sigma` are [steps], from `smoother`.

    An event's signature is taken out of the errors before the next is sought, so that the
    filter's recovery from one event is not a second event. Each is then judged again without the
    others, for a neighbour that was still in the errors can make a spike look like a slow decay.
    """
    margins = (MARGIN, MARGIN + len(_signatures(smoother)))
    precision = np.pad(~np.isnan(errors) / sigma**2, margins)
    pursuit = _Pursuit(np.pad(np.nan_to_num(errors), margins), precision, smoother)
    squares = pursuit.residuals**2 * precision
    candidates = np.flatnonzero(squares > CANDIDATE_SIGMAS**2)
    largest_first = candidates[np.argsort(-squares[candidates], kind="stable")].tolist()
    matches = list(filter(None, map(pursuit.extract, largest_first)))
    if len(matches) > 1:
        matches = list(filter(None, map(pursuit.refit, matches)))
    for step in [match for match in matches if SHAPES[match.shape].end != 0]:
        matches = pursuit.redate(step, matches) if step in matches else matches
    for match in matches:
        shape = _moved(SHAPES[match.shape], match.start - MARGIN, len(errors))
        yield shape, match.size, match.gain**0.5 - THRESHOLD


class _Pursuit:
    """`residuals` holds the errors that no match has explained."""

    def __init__(self, residuals: Floats, precision: Floats, smoother: ExponentialSmoother) -> None:
        self.residuals, self._precision, self._smoother = residuals, precision, smoother
        self._signatures = _signatures(smoother)
        self._residual_windows = sliding_window_view(residuals, len(self._signatures))
        self._precision_windows = sliding_window_view(precision, len(self._signatures))

    def extract(self, step: int) -> _Match | None:
        if self.residuals[step] ** 2 * self._precision[step] <= CANDIDATE_SIGMAS**2:
            return None
        starts = slice(step - LONGEST_SPIKE, step + 1)
        precisions = self._precision_windows[starts]
        information = precisions @ self._signatures**2 + 1e-300
        sizes = (self._residual_windows[starts] * precisions) @ self._signatures / information
        gains = (sizes**2 * information - PENALTIES) * (precisions[:, :1] > 0)
        offset, index = divmod(best := int(gains.argmax()), len(SHAPES))
        if gains.item(best) <= THRESHOLD**2:
            return None
        match = _Match(step, starts.start + offset, index, sizes.item(best), gains.item(best))
        self._put_back([match], -1)
        return match

    def refit(self, match: _Match) -> _Match | None:
        self._put_back([match])
        return self.extract(match.step)

    def redate(self, step: _Match, matches: list[_Match]) -> list[_Match]:
        """A glitch beside a shift passes for its start or end, until both are sought at once."""
        near = [match for match in matches if abs(match.start - step.start) <= LONGEST_SPIKE]
        window = slice(step.start - MARGIN, step.start + MARGIN + len(self._signatures))
        kept, cost = self.residuals[window].copy(), self._cost(window, near)
        self._put_back(near)
        pair = self._best_pair(step.start - LONGEST_SPIKE)
        if pair and (pair[0].start, pair[0].shape) != (step.start, step.shape):
            self._put_back(pair, -1)
            pair += filter(None, (self.extract(m.step) for m in near if m.step == m.start))
            if self._cost(window, pair) < cost:
                return [match for match in matches if match not in near] + pair
        self.residuals[window] = kept
        return matches

    def _best_pair(self, first: int) -> list[_Match]:
        """The shift and the spike from `first` on that explain most, if each stands out."""
        shifts, spikes = _pair_signatures(self._smoother)
        residuals, precision = (
            one[first : first + len(shifts)] for one in (self.residuals, self._precision)
        )
        # Arrays are [the shift's start, the spike's].
        own, other = np.broadcast_arrays((precision @ shifts**2)[:, None], precision @ spikes**2)
        moment, other_moment = (
            ((residuals * precision) @ shifts)[:, None],
            (residuals * precision) @ spikes,
        )
        shared, seen = (shifts.T * precision) @ spikes, precision[: len(own)] > 0
        determinant = own * other - shared**2
        distinct = (determinant > 1e-6 * own * other) & seen & seen[:, None]
        with np.errstate(all="ignore"):
            sizes = np.array(
                [other * moment - shared * other_moment, own * other_moment - shared * moment]
            )
            sizes /= determinant
            gains = sizes**2 * determinant / [other, own]
            joint_gain = sizes[0] * moment + sizes[1] * other_moment
        if not (allowed := distinct & (gains > THRESHOLD**2).all(axis=0)).any():
            return []
        shift, spike = divmod(int(np.where(allowed, joint_gain, 0).argmax()), len(seen))
        found = (first + shift, first + spike), sizes[:, shift, spike], gains[:, shift, spike]
        return [
            _Match(start, start, shape, float(size), float(gain))
            for shape, start, size, gain in zip((SHIFT, 0), *found, strict=True)
        ]

    def _cost(self, window: slice, matches: list[_Match]) -> float:
        penalties = (THRESHOLD**2 + PENALTIES[match.shape] for match in matches)
        return float(self.residuals[window] ** 2 @ self._precision[window] + sum(penalties))

    def _put_back(self, matches: list[_Match], sign: int = 1) -> None:
        for match in matches:
            signature = sign * match.size * self._signatures[:, match.shape]
            self.residuals[match.start : match.start + len(signature)] += signature


@lru_cache(maxsize=64)
def _signatures(smoother: ExponentialSmoother) -> Floats:
    """The errors [steps, shape] that each shape of size 1 leaves behind."""
    steps = SIGNATURE_STEPS + 4 * smoother.period
    return smoother.whiten(np.column_stack([shape.regressor(steps) for shape in SHAPES]))


@lru_cache(maxsize=64)
def _pair_signatures(smoother: ExponentialSmoother) -> tuple[Floats, Floats]:
    """The signatures [steps, start] of a shift and of a one-step spike, on neighbouring steps."""
    starts = 2 * LONGEST_SPIKE + 1
    shift, spike = (convolution_matrix(_signatures(smoother)[:, at], starts) for at in (SHIFT, 0))
    return shift, spike


def _moved(shape: Shape, start: int, steps: int) -> Shape:
    end = None if shape.end is None else min(start + shape.end, steps - 1)
    return Shape(shape.kind, start, end, shape.half_life)
