"""Weigh trials' results with a fitted model, by a Kalman update among its draws.

    coefficients = estimate + D a + e β,    a ~ N(0, I),    β ~ N(0, b²)

D holds the draws, and e is a plain change in the levers' effect: the table's bias. b² is estimated
from the trials. It is 0 where they agree with the table, which then counts by its precision, and
has no bound where they contradict it. A trial beyond the table's range can hardly contradict it,
since its gap may be a bend out there. b² is then the gap's own size, so that intervals hold both.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from cfaas_compute.arrays import DRAWS, Flags, Floats
from cfaas_compute.scm.basis import GroupSlopes, Response, Tails
from cfaas_compute.scm.model import Mechanism

CONTRADICTION = 1.96
"""In standard errors of the gap."""


@dataclass(frozen=True, eq=False)
class Update:
    """Over the draws and then the bias."""

    mean: Floats  # [draw + 1]
    mixing: Floats  # [draw + 1, draw]
    moves: Floats
    """[trial]: of the model's own answers."""
    gap: float
    """Between the table and the trials, in standard errors."""
    gap_if_unbent: float


def update_for(
    gaps: Floats, errors: Floats, deviations: Floats, bias: Floats, along: Floats, scatter: Floats
) -> Update:
    """`gaps` are the trials' results less the model's, and `bias` how e moves those [trial].

    `along` [draw] is each draw as a multiple of e, within the table's range. `scatter` is what
    `scatter_for` adds to the `deviations`.
    """

    def test(deviations: Floats) -> tuple[float, float, float]:
        """The estimate of β as a squared z, its precision, and the χ² that it leaves."""
        inverse = np.linalg.inv(deviations @ deviations.T + np.diag(errors**2))
        information = float(bias @ inverse @ bias)
        squared = float(bias @ inverse @ gaps) ** 2 / information
        return squared, information, float(gaps @ inverse @ gaps) - squared

    squared, information, _ = test(deviations)
    rest = test(deviations + scatter)[2]
    unbent, precision, _ = test(np.outer(bias, along))
    spread = 1e4 * squared if squared > CONTRADICTION**2 else squared - 1
    variance = max(spread / information, (unbent - 1) / precision, 0)
    # Trials that disagree among themselves are less sure than they say (Birge, 1932).
    errors = errors * np.sqrt(max(rest / max(len(gaps) - 1, 1), 1))
    scales = np.r_[np.ones(DRAWS), np.sqrt(variance)]
    reads = np.column_stack([deviations + scatter, bias]) * scales
    left, sizes, right = np.linalg.svd(reads / errors[:, None])
    shown, sizes = len(sizes), np.pad(sizes, (0, DRAWS + 1 - len(sizes)))
    mean = right[:shown].T @ ((sizes / (1 + sizes**2))[:shown] * (left.T @ (gaps / errors))[:shown])
    root = right.T / np.sqrt(1 + sizes**2)
    # The last direction leaves the trials' answers alone, so it can share a draw with another.
    root[:, -2] += root[:, -1]
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((DRAWS, DRAWS)))[0]
    mixing = scales[:, None] * root[:, :-1] @ rotation
    return Update(scales * mean, mixing, reads @ mean, squared**0.5, unbent**0.5)


def scatter_for(gaps: Floats, errors: Floats, deviations: Floats, pulls: Floats) -> Floats:
    """[direction, draw]: draws of a bias in each direction, which moves the trials by `pulls`.

    A table that is biased for one level or dose may be biased otherwise for the next. The biases'
    deviation σ is the likeliest under gaps ~ N(0, D D' + errors² + σ² pulls pulls').
    """
    known = deviations @ deviations.T + np.diag(errors**2)
    if gaps @ np.linalg.solve(known, gaps) < chdtri(len(gaps), 0.05):
        return np.zeros((pulls.shape[1], DRAWS))
    sizes = np.geomspace(0.01, 5, 40) * np.abs(gaps).max() / np.linalg.norm(pulls, axis=1).max()
    covariances = known + sizes[:, None, None] ** 2 * (pulls @ pulls.T)
    deviances = np.linalg.slogdet(covariances)[1] + np.linalg.inv(covariances) @ gaps @ gaps
    drawn = np.random.default_rng(1).standard_normal((pulls.shape[1], DRAWS)) / np.sqrt(DRAWS)
    if len(drawn) + len(gaps) <= DRAWS:  # Then they can be uncorrelated with the trials' draws.
        drawn = np.linalg.qr(np.vstack([deviations, drawn]).T)[0].T[len(gaps) :]
    return np.asarray(sizes[deviances.argmin()] * drawn)


def within_range(mechanism: Mechanism, bias: Floats, inputs: Floats, moved: Flags) -> Floats:
    """[row, 1 + draw]: what e, and then each draw, makes of the `moved` inputs' recorded swings."""
    usual = np.where(moved[:, None], np.median(inputs, axis=1, keepdims=True), inputs)
    basis, draws = mechanism.draws.basis, mechanism.draws
    swings = draws.difference(inputs, usual).T
    swings[:, 0] = bias @ (basis.features(inputs) - basis.features(usual))
    return np.asarray(swings)


def updated(mechanism: Mechanism, bias: Floats, mean: Floats, mixing: Floats) -> Mechanism:
    """`bias` [feature] is e for this mechanism. Its lags' and its tails' estimates stay."""
    draws = mechanism.draws

    def mixed(table: Floats, own: Floats | None = None, moves: bool = True) -> Floats:
        """[1 + draw, …]."""
        parts = np.concatenate([table[1:], 0 * table[:1] if own is None else own[None]])
        point = table[0] + moves * np.tensordot(mean, parts, 1)
        return np.concatenate([point[None], np.tensordot(mixing.T, parts, 1)])

    added = tuple(
        part._replace(sizes=mixed(part.sizes, moves=False))
        if isinstance(part, Tails)
        else part._replace(slopes=mixed(part.slopes))
        for part in draws.added
    )
    draws = draws._replace(
        single=mixed(draws.single, bias), paired=mixed(draws.paired), added=added
    )
    ar_draws = mechanism.ar_draws @ mixing[:-1]
    return replace(mechanism, response=estimate_of(draws), draws=draws, ar_draws=ar_draws)


def estimate_of(draws: Response) -> Response:
    own = (part for part in draws.added if isinstance(part, GroupSlopes))
    added = tuple(part._replace(slopes=part.slopes[:1]) for part in own)
    return draws._replace(single=draws.single[:1], paired=draws.paired[:1], added=added)


def plain_features(mechanism: Mechanism, at: int) -> list[int]:
    """Those along which an effect can be biased: an input's levels, or its axes, the main first."""
    basis, inputs = mechanism.draws.basis, len(mechanism.inputs)
    if levels := (basis.first_level + np.flatnonzero(basis.levels.input == at)).tolist():
        return list(levels)
    return sorted((1 + at, 1 + at + inputs), key=lambda its: -abs(mechanism.draws.single[0, its]))
