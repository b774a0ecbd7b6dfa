"""All claims' sizes at once, by generalised least squares against each series' own course."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.background import BACKGROUNDS, FEWEST_STEPS, Precision, alike
from cfaas_compute.events.claims import root_mean_square
from cfaas_compute.events.shapes import Shape
from cfaas_compute.timeseries.gaps import mean_seen

CHUNK_CELLS = 2_000_000
# Before the data, a size is expected within this many times its series' range. That settles only
# claims which the data cannot tell apart.
VAGUE = 5.0
NEARBY_DATES = 4 * DRAWS


@dataclass(frozen=True, eq=False)
class Block:
    """The normal equations of series that share their background, gaps and claims."""

    series: Ints
    claims: Ints
    gram: Floats  # [claims, claims]
    moments: Floats  # [series, claims]
    variance: Floats  # [series], of the white noise


@dataclass(frozen=True, eq=False)
class Equations:
    blocks: list[Block]
    vague: Floats  # [series]: the variance of a size before the data
    sizes: Floats  # [claims, series], with no pooling; 0 where nothing was measured
    information: Floats  # [claims, series]: each size's precision, were the others known
    # [steps, series]: a placebo's score is its jumps times this, on the history without events.
    scores: Floats

    def solve(
        self,
        expected: Floats,
        variance: Floats,
        draws: list[Floats],
        pulls: list[Floats],
        touched: Flags,
    ) -> tuple[Floats, list[Floats]]:
        """Sizes [claims, series] under a normal prior, and each claim's errors [DRAWS, touched].

        `draws` are standardised placebos, and `pulls` the errors of `expected`, shaped as errors.
        """
        sizes, errors = expected.copy(), [pull.copy() for pull in pulls]
        places = np.cumsum(touched, axis=1) - 1
        for block in self.blocks:
            cells = np.ix_(block.claims, block.series)
            prior, noise = 1 / variance[cells].T, block.variance[:, None]
            covariance = _covariance(block.gram, noise, prior)
            moments = block.moments / noise + prior * expected[cells].T
            sizes[cells] = np.einsum("sij,sj->is", covariance, moments)
            spots = list(zip(block.claims, places[cells], strict=True))
            drawn, pulled = (
                np.stack([one[claim][:, place].T for claim, place in spots], axis=1)
                for one in (draws, pulls)
            )
            mixed = _root(covariance) @ drawn + covariance @ (prior[..., None] * pulled)
            for index, (claim, place) in enumerate(spots):
                errors[claim][:, place] = mixed[:, index].T
        return sizes, errors

    def placebos(
        self, claim: int, shape: Shape, series: Ints, cycle: int, rng: np.random.Generator
    ) -> Floats:
        """[DRAWS, series]: the shape's sizes on nearby dates, in the model's standard errors.

        All series share the dates, so shocks that they share stay correlated. A series' placebos
        widen its errors when they are larger than the model expects, and never narrow them.
        """
        steps = len(self.scores)
        where, jumps = shape.jumps(steps)
        moves = _placebo_moves(shape, steps, cycle)
        scores = self.scores[:, series]
        found = np.zeros((DRAWS, len(series)))
        batch = max(CHUNK_CELLS // max(len(where) * len(series), 1), 1)
        for first in range(0, len(moves), batch):
            moved = where + moves[first : first + batch, None]
            inside = (jumps * (moved < steps))[:, None]
            found[first : first + len(moved)] = (inside @ scores[moved.clip(max=steps - 1)])[:, 0]
        information = self.information[claim, series]
        found /= np.sqrt(np.where(information > 0, information, np.inf))
        spread = np.maximum(root_mean_square(found), 1)
        found = found * rng.choice([-1, 1], (DRAWS, 1)) + 0.05 * rng.normal(size=found.shape)
        draws: Floats = found * spread / root_mean_square(found)
        return draws


def measurable(seen: Flags, shapes: Sequence[Shape], touched: Flags) -> Flags:
    """[claims, series]: where steps were recorded both during the event and outside it."""
    counts = np.pad(np.cumsum(seen, axis=0), ((1, 0), (0, 0)))
    lives = [shape.within(0, len(seen)) for shape in shapes]
    during: Ints = counts[[life.stop for life in lives]] - counts[[life.start for life in lives]]
    enough: Flags = touched & (during > 0) & (counts[-1] - during >= FEWEST_STEPS - 1)
    return enough


def normal_equations(
    values: Floats, backgrounds: Ints, shapes: Sequence[Shape], measured: Flags, fitted: Floats
) -> Equations:
    """`values` are free of seasons, which took `fitted` [series] parameters."""
    seen = ~np.isnan(values)
    values = np.nan_to_num(values - mean_seen(values))
    vague = (VAGUE * np.ptp(values, axis=0)) ** 2 + 1e-100
    sizes, information = np.zeros((2, *measured.shape))
    scores, blocks, jumps = np.zeros(values.shape), [], _jump_matrix(shapes, len(values))
    keys = zip(backgrounds, map(bytes, seen.T.copy()), map(bytes, measured.T.copy()), strict=True)
    for series in alike(keys):
        claims, recorded = np.flatnonzero(measured[:, series[0]]), seen[:, series[0]]
        if not len(claims):
            continue
        precision, own = Precision(BACKGROUNDS[backgrounds[series[0]]], recorded), jumps[claims]
        gram = _gram(precision, own)
        moments = (own @ _onwards(precision.times(values[:, series]))).T
        cells = np.ix_(claims, series)
        ridge = np.diag(1e-9 * gram.diagonal() + 1e-12)
        sizes[cells] = np.linalg.solve(gram + ridge, moments.T)
        rest = values[:, series] - np.cumsum(own.T @ sizes[cells], axis=0)
        left = precision.times(rest)
        spare = np.maximum(recorded.sum() - 2 - len(claims) - fitted[series], 1)
        # Fitted seasons both shrink the residuals and add their own error to a size.
        variance = (rest * left).sum(axis=0) / spare * (1 + fitted[series] / spare)
        variance = np.maximum(variance, 1e-14 * vague[series])
        information[cells] = gram.diagonal()[:, None] / variance
        scores[:, series] = _onwards(left) / variance
        blocks.append(Block(series, claims, gram + ridge, moments, variance))
    return Equations(blocks, vague, sizes, information, scores)


def combined(shapes: Sequence[Shape], sizes: Floats, steps: int) -> Floats:
    """[steps, series]: the shapes times their `sizes` [claims, series]."""
    return np.cumsum(_jump_matrix(shapes, steps).T @ sizes, axis=0)


def _jump_matrix(shapes: Sequence[Shape], steps: int) -> sparse.csr_array:
    """[shapes, steps]: the regressors' first differences, which are sparse even for shifts."""
    where, jumps = zip(*(shape.jumps(steps) for shape in shapes), strict=True)
    parts = np.concatenate(jumps), np.concatenate(where), np.cumsum([0, *map(len, where)])
    return sparse.csr_array(parts, shape=(len(shapes), steps))


def _onwards(values: Floats) -> Floats:
    """Sums from each step on. A regressor times `values` equals its jumps times these."""
    return np.cumsum(values[::-1], axis=0)[::-1]


def _gram(precision: Precision, jumps: sparse.csr_array) -> Floats:
    count, steps = jumps.shape
    chunk = max(CHUNK_CELLS // steps, 1)
    columns = (
        jumps[first : first + chunk].toarray().cumsum(1).T for first in range(0, count, chunk)
    )
    gram: Floats = np.hstack([jumps @ _onwards(precision.times(one)) for one in columns])
    return (gram + gram.T) / 2


def _covariance(gram: Floats, noise: Floats, prior: Floats) -> Floats:
    """[series, claims, claims]"""
    covariance: Floats = np.asarray(
        np.linalg.inv(gram / noise[..., None] + prior[..., None] * np.eye(len(gram)))
    )
    return covariance


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    root: Floats = (vectors * np.sqrt(np.abs(values))[:, None]) @ vectors.mT
    return root


def _placebo_moves(shape: Shape, steps: int, cycle: int) -> Ints:
    """DRAWS moves to other dates: near the event, and in its phase if there are enough."""
    stride = cycle if steps >= 12 * cycle else 1
    length = min(len(shape.core), steps // 4)
    reach = NEARBY_DATES * max(length // stride, 1)
    moves = stride * np.arange(-reach, reach + 1)
    start = max(shape.start, 0)
    moves = moves[(np.abs(moves) >= length) & (start + moves > 0) & (start + moves < steps)]
    moves = np.sort(moves[np.argsort(np.abs(moves), kind="stable")[:reach]])
    return moves[np.arange(DRAWS) * len(moves) // DRAWS] if len(moves) else moves
