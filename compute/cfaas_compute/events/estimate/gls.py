"""All events' sizes at once, by generalised least squares on each series.

With the shapes as the columns of X [steps, events], and the precision P of the series' unobserved
components,

    sizes = (X' P X)^-1 X' P y

X is held as its first differences, or jumps, which are sparse.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.estimate.components import COMPONENT_GRID, FEWEST_STEPS, Precision
from cfaas_compute.events.estimate.grouping import group_equal
from cfaas_compute.events.shapes import Shape
from cfaas_compute.events.specs import root_mean_square
from cfaas_compute.timeseries.gaps import mean_seen

# Bounds a temporary array at 16 MB.
CHUNK_CELLS = 2_000_000
# Before the data, a size is expected within this many times its series' range. That settles only
# events which the data cannot tell apart.
VAGUE_RANGES = 5.0
# Placebo dates are spread over this many of the event's lengths, so that few overlap.
NEARBY_DATES = 4 * DRAWS


@dataclass(frozen=True, eq=False)
class GlsBlock:
    """The normal equations of series that share their components, gaps and events."""

    series: Ints
    events: Ints
    gram: Floats  # [events, events]
    moments: Floats  # [series, events]
    variance: Floats  # [series], of the white noise


@dataclass(frozen=True, eq=False)
class GlsEquations:
    blocks: list[GlsBlock]
    vague_variance: Floats  # [series]: the variance of a size before the data
    sizes: Floats  # [events, series], with no pooling; 0 where nothing was measured
    information: Floats  # [events, series]: each size's precision, were the others known
    # [steps, series]: a placebo's score is its jumps times this, on the history without events.
    scores: Floats

    def solve(
        self,
        prior_mean: Floats,
        prior_variance: Floats,
        draws: list[Floats],
        prior_errors: list[Floats],
        touched: Flags,
    ) -> tuple[Floats, list[Floats]]:
        """Posterior sizes [events, series] under a normal prior, and errors [DRAWS, touched].

            V      = (X' P X / sigma^2 + 1 / prior_variance)^-1
            sizes  = V (X' P y / sigma^2 + prior_mean / prior_variance)
            errors = V^(1/2) draws + V prior_errors / prior_variance

        `draws` are each event's standardised placebos, and `prior_errors` the errors of its prior
        mean. Both are [DRAWS, touched].
        """
        sizes, errors = prior_mean.copy(), [error.copy() for error in prior_errors]
        places = np.cumsum(touched, axis=1) - 1
        for block in self.blocks:
            cells = np.ix_(block.events, block.series)
            prior, noise = 1 / prior_variance[cells].T, block.variance[:, None]
            covariance = _covariance(block.gram, noise, prior)
            moments = block.moments / noise + prior * prior_mean[cells].T
            sizes[cells] = np.einsum("sij,sj->is", covariance, moments)
            spots = list(zip(block.events, places[cells], strict=True))
            drawn, prior_drawn = (
                np.stack([one[event][:, place].T for event, place in spots], axis=1)
                for one in (draws, prior_errors)
            )
            mixed = _matrix_root(covariance) @ drawn + covariance @ (prior[..., None] * prior_drawn)
            for index, (event, place) in enumerate(spots):
                errors[event][:, place] = mixed[:, index].T
        return sizes, errors

    def placebos(
        self, event: int, shape: Shape, series: Ints, cycle: int, rng: np.random.Generator
    ) -> Floats:
        """[DRAWS, series]: the shape's sizes on nearby dates, in the model's standard errors.

        All series share the dates, so shocks that they share stay correlated. A series' placebos
        widen its errors when they are larger than the model expects, and never narrow them.
        """
        steps = len(self.scores)
        where, jumps = shape.jumps(steps)
        offsets = _placebo_offsets(shape, steps, cycle)
        scores = self.scores[:, series]
        found = np.zeros((DRAWS, len(series)))
        batch = max(CHUNK_CELLS // max(len(where) * len(series), 1), 1)
        for first in range(0, len(offsets), batch):
            moved = where + offsets[first : first + batch, None]
            inside = (jumps * (moved < steps))[:, None]
            found[first : first + len(moved)] = (inside @ scores[moved.clip(max=steps - 1)])[:, 0]
        information = self.information[event, series]
        found /= np.sqrt(np.where(information > 0, information, np.inf))
        inflation = np.maximum(root_mean_square(found), 1)
        found = found * rng.choice([-1, 1], (DRAWS, 1)) + 0.05 * rng.normal(size=found.shape)
        draws: Floats = found * inflation / root_mean_square(found)
        return draws


def measurable(seen: Flags, shapes: Sequence[Shape], touched: Flags) -> Flags:
    """[events, series]: where steps were recorded both during the event and outside it."""
    counts = np.pad(np.cumsum(seen, axis=0), ((1, 0), (0, 0)))
    spans = [shape.within(0, len(seen)) for shape in shapes]
    during: Ints = counts[[one.stop for one in spans]] - counts[[one.start for one in spans]]
    enough: Flags = touched & (during > 0) & (counts[-1] - during >= FEWEST_STEPS - 1)
    return enough


def normal_equations(
    values: Floats,
    components: Ints,
    shapes: Sequence[Shape],
    measured: Flags,
    seasonal_parameters: Floats,
) -> GlsEquations:
    """The equations of the seasonally adjusted `values` [steps, series].

    `components` [series] are places in COMPONENT_GRID, `measured` is [events, series], and the
    seasons took `seasonal_parameters` [series].
    """
    seen = ~np.isnan(values)
    values = np.nan_to_num(values - mean_seen(values))
    vague_variance = (VAGUE_RANGES * np.ptp(values, axis=0)) ** 2 + 1e-100
    sizes, information = np.zeros((2, *measured.shape))
    scores, blocks, jumps = np.zeros(values.shape), [], _jump_matrix(shapes, len(values))
    keys = zip(components, map(bytes, seen.T.copy()), map(bytes, measured.T.copy()), strict=True)
    for series in group_equal(keys):
        events, recorded = np.flatnonzero(measured[:, series[0]]), seen[:, series[0]]
        if not len(events):
            continue
        precision, own = Precision(COMPONENT_GRID[components[series[0]]], recorded), jumps[events]
        gram = _gram(precision, own)
        moments = (own @ _tail_sums(precision.times(values[:, series]))).T
        cells = np.ix_(events, series)
        ridge = np.diag(1e-9 * gram.diagonal() + 1e-12)
        sizes[cells] = np.linalg.solve(gram + ridge, moments.T)
        residuals = values[:, series] - np.cumsum(own.T @ sizes[cells], axis=0)
        weighted = precision.times(residuals)
        seasonal = seasonal_parameters[series]
        degrees_of_freedom = np.maximum(recorded.sum() - 2 - len(events) - seasonal, 1)
        variance = (residuals * weighted).sum(axis=0) / degrees_of_freedom
        # Fitted seasons both shrink the residuals and add their own error to a size.
        variance *= 1 + seasonal / degrees_of_freedom
        variance = np.maximum(variance, 1e-14 * vague_variance[series])
        information[cells] = gram.diagonal()[:, None] / variance
        scores[:, series] = _tail_sums(weighted) / variance
        blocks.append(GlsBlock(series, events, gram + ridge, moments, variance))
    return GlsEquations(blocks, vague_variance, sizes, information, scores)


def total_effect(shapes: Sequence[Shape], sizes: Floats, steps: int) -> Floats:
    """[steps, series]: the shapes times their `sizes` [events, series]."""
    return np.cumsum(_jump_matrix(shapes, steps).T @ sizes, axis=0)


def _jump_matrix(shapes: Sequence[Shape], steps: int) -> sparse.csr_array:
    """[shapes, steps]: the regressors' first differences, which are sparse even for shifts."""
    where, jumps = zip(*(shape.jumps(steps) for shape in shapes), strict=True)
    parts = np.concatenate(jumps), np.concatenate(where), np.cumsum([0, *map(len, where)])
    return sparse.csr_array(parts, shape=(len(shapes), steps))


def _tail_sums(values: Floats) -> Floats:
    """Sums from each step on. A regressor times `values` equals its jumps times these."""
    return np.cumsum(values[::-1], axis=0)[::-1]


def _gram(precision: Precision, jumps: sparse.csr_array) -> Floats:
    """X' P X [events, events]."""
    count, steps = jumps.shape
    chunk = max(CHUNK_CELLS // steps, 1)
    columns = (
        jumps[first : first + chunk].toarray().cumsum(1).T for first in range(0, count, chunk)
    )
    gram: Floats = np.hstack([jumps @ _tail_sums(precision.times(one)) for one in columns])
    return (gram + gram.T) / 2


def _covariance(gram: Floats, noise: Floats, prior: Floats) -> Floats:
    """The posterior covariance [series, events, events]."""
    covariance: Floats = np.asarray(
        np.linalg.inv(gram / noise[..., None] + prior[..., None] * np.eye(len(gram)))
    )
    return covariance


def _matrix_root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = (vectors * np.sqrt(np.abs(values))[:, None]) @ vectors.mT
    return root


def _placebo_offsets(shape: Shape, steps: int, cycle: int) -> Ints:
    """DRAWS offsets to other dates: near the event, and in its phase if there are enough."""
    stride = cycle if steps >= 12 * cycle else 1
    length = min(len(shape.core), steps // 4)
    count = NEARBY_DATES * max(length // stride, 1)
    offsets = stride * np.arange(-count, count + 1)
    start = max(shape.start, 0)
    inside = (start + offsets > 0) & (start + offsets < steps)
    offsets = offsets[inside & (np.abs(offsets) >= length)]
    offsets = np.sort(offsets[np.argsort(np.abs(offsets), kind="stable")[:count]])
    return offsets[np.arange(DRAWS) * len(offsets) // DRAWS] if len(offsets) else offsets
