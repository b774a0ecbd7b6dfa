"""How a cause's earlier steps act: as a geometric adstock, or as unrestricted distributed lags.

    adstock[t] = Σ_k decay^k · x[t - k] / Σ_k decay^k

The adstock (Broadbent, 1979) may then saturate. The form is chosen by BIC (Schwarz, 1978), n
log(residual sum of squares) + parameters · log(n).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Input
from cfaas_compute.scm.basis import warp
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.panel import Tracks

# A coarse grid, which is then refined around its best point.
DECAYS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
KNEES = (0.3, 0.5, 0.8, 1.2, 2.0, 3.5)
"""Where saturation may set in, as multiples of the adstock's mean."""
# The lags with their own coefficients, a week of days. A long tail shares as many again.
SINGLE_LAGS = 8
FADED = 1e-3
"""An adstock that was found, not declared, ends where its weight falls below this."""
STRONG_EVIDENCE = 10
"""The gap in BIC that overrules a presumed form (Kass and Raftery, 1995)."""

Partial = Callable[[Floats], Floats]
"""Takes out of columns [column, rows] all that the rest of the model explains."""


@dataclass(frozen=True, eq=False)
class Lagged:
    """A cause that also acts through its last `lags` steps."""

    source: Input
    lags: int
    acts_at_once: bool
    tracks: Tracks
    distinct: int | None = None
    """If it was found by a search: how many of the lags the unrestricted form needs."""
    presumed: bool = False
    """True if it is taken to fade, as spend does, though nobody declared or found that."""

    def lag_input(
        self, label: str, weights: Floats, level: int | None = None
    ) -> tuple[Input, DistributedLag]:
        # No variable's name is this long, so a lag's cannot collide with one.
        name = f"{self.source.name:<200}{label}"
        node = DistributedLag.of(self.source.name, self.source.values, weights, level)
        carried = node.carried(self.source.values, self.tracks)
        direction = self.source.direction * bool(weights.min() >= 0)
        return Input(name, carried, self.source.is_lever, flexible=False, direction=direction), node

    def geometric_weights(self, decay: float) -> Floats:
        """[lags + 1], which sum to 1."""
        weights = decay ** np.arange(self.lags + self.acts_at_once)
        return np.pad(weights / weights.sum(), (int(not self.acts_at_once), 0))


@dataclass(frozen=True, eq=False)
class Adstock:
    inputs: list[Input]
    lag_nodes: dict[str, DistributedLag]

    @classmethod
    def of(cls, pairs: list[tuple[Input, DistributedLag]], current: list[Input]) -> "Adstock":
        return cls([*current, *(item for item, _ in pairs)], {i.name: s for i, s in pairs})


def unrestricted_lags(cause: Lagged) -> Adstock:
    """The current value, and each earlier step. Distant steps share a weight."""
    ends = np.arange(1, cause.lags + 1)
    if cause.lags > 2 * SINGLE_LAGS:
        distant = np.geomspace(SINGLE_LAGS, cause.lags, SINGLE_LAGS).round().astype(int)
        ends = np.union1d(ends[:SINGLE_LAGS], distant)
    ends = ends[ends <= (cause.distinct or cause.lags)]
    levels: list[int | None] = [None]
    if cause.source.is_category:
        counts = np.bincount(cause.source.values.astype(int))
        levels = [int(code) for code in np.argsort(-counts, kind="stable")[1:]]
    pairs = [
        cause.lag_input(f"{end}:{level}", np.r_[np.zeros(last + 1), np.ones(end - last)], level)
        for (last, end), level in product(zip(np.r_[0, ends], ends, strict=False), levels)
    ]
    return Adstock.of(pairs, [cause.source] * cause.acts_at_once)


def initial_adstock(cause: Lagged) -> Adstock:
    if cause.source.is_category:
        return unrestricted_lags(cause)
    return _geometric(cause, 0.4, None, False)


def choose_adstock(cause: Lagged, rows: Ints, partial: Partial, residuals: Floats) -> Adstock:
    """The form with the lowest BIC. `residuals` are the outcome's, after `partial`."""
    free = unrestricted_lags(cause)
    if cause.source.is_category:
        return free

    def bic(squares: float, parameters: int) -> float:
        floor = 1e-10 * float(residuals @ residuals) + 1e-300
        return float(len(rows) * np.log(max(squares, floor)) + parameters * np.log(len(rows)))

    def best_warp(values: Floats, beside: Floats) -> tuple[float, float | None, bool]:
        warps: list[tuple[float | None, bool]] = [(None, False)]
        if values.min() >= 0 < values.max() and len(np.unique(values)) > 2:
            warps += product(values.mean() * np.array(KNEES), (False, True))
        tried = np.array([warp(values / k, flat, np) if k else values for k, flat in warps])
        others = np.linalg.qr(partial(beside).T)[0] if len(beside) else np.zeros((len(rows), 0))
        columns = np.vstack([partial(tried), residuals])
        columns -= (columns @ others) @ others.T
        gains = (columns[:-1] @ residuals) ** 2 / ((columns[:-1] ** 2).sum(axis=1) + 1e-300)
        squares = columns[-1] @ columns[-1] - gains
        bics = [bic(rest, bool(knee)) for rest, (knee, _) in zip(squares, warps, strict=True)]
        return min(bics), *warps[int(np.argmin(bics))]

    def best_geometric(decay: float) -> tuple[float, float | None, bool]:
        item, _ = cause.lag_input("", cause.geometric_weights(decay))
        return best_warp(item.values[rows], np.zeros((0, 0)))

    rough = min(DECAYS, key=lambda decay: best_geometric(decay)[0])
    near = np.clip(rough + np.linspace(-0.06, 0.06, 7), 0.01, 0.99)
    decay = float(min(near, key=lambda decay: best_geometric(decay)[0]))
    geometric_bic, knee, saturates = best_geometric(decay)
    first, *rest = (item.values[rows] for item in free.inputs)
    free_bic = best_warp(first, np.reshape(rest, (-1, len(rows))))[0]
    margin = STRONG_EVIDENCE * cause.presumed
    # Where the two are as large, the free form is the more general.
    if free_bic + bic(1.0, len(rest)) - bic(1.0, 1) + margin <= geometric_bic + 1e-9:
        return free
    if cause.distinct:
        cause = replace(cause, lags=min(cause.lags, math.ceil(math.log(FADED, decay))))
    return _geometric(cause, decay, knee, saturates)


def _geometric(cause: Lagged, decay: float, knee: float | None, saturates: bool) -> Adstock:
    item, node = cause.lag_input("fading", cause.geometric_weights(decay))
    pairs = [(replace(item, flexible=True, is_stock=True, knee=knee, saturates=saturates), node)]
    # The derivative in the decay. Its coefficient is near 0, and carries the decay's uncertainty.
    if (change := cause.geometric_weights(decay + 1e-4) - cause.geometric_weights(decay)).any():
        pairs.append(cause.lag_input("decay", change / np.abs(change).sum()))
    # Nobody declared the form of lags that were found, so the step itself is free of it.
    return Adstock.of(pairs, [replace(cause.source, flexible=False)] * bool(cause.distinct))
