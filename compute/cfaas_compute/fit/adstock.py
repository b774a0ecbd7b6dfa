"""How a cause's earlier steps act: as one fading, saturating stock, or each step on its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Input
from cfaas_compute.scm.basis import warp
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.panel import Tracks

DECAYS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
KNEES = (0.3, 0.5, 0.8, 1.2, 2.0, 3.5)
"""Where saturation may set in, as multiples of the stock's mean."""
SINGLE_LAGS = 8
MAX_LEVELS = 8

Partial = Callable[[Floats], Floats]
"""Takes out of columns [column, rows] all that the rest of the model explains."""


@dataclass(frozen=True, eq=False)
class Lagged:
    """A cause that also acts through its last `lags` steps."""

    source: Input
    lags: int
    acts_at_once: bool
    tracks: Tracks

    def stock(
        self, label: str, weights: Floats, level: int | None = None
    ) -> tuple[Input, DistributedLag]:
        # No variable's name is this long, so a stock's cannot collide with one.
        name = f"{self.source.name:<200}{label}"
        stock = DistributedLag.of(self.source.name, self.source.values, weights, level)
        carried = stock.carried(self.source.values, self.tracks)
        return Input(name, carried, self.source.is_lever, flexible=False), stock

    def fading(self, decay: float) -> Floats:
        weights = decay ** np.arange(self.lags + self.acts_at_once)
        return np.pad(weights / weights.sum(), (int(not self.acts_at_once), 0))


@dataclass(frozen=True, eq=False)
class Adstock:
    inputs: list[Input]
    lag_nodes: dict[str, DistributedLag]

    @classmethod
    def of(cls, pairs: list[tuple[Input, DistributedLag]], current: list[Input]) -> "Adstock":
        return cls([*current, *(item for item, _ in pairs)], {i.name: s for i, s in pairs})


def step_by_step(cause: Lagged) -> Adstock:
    """The current value, and each earlier step. Distant steps share a weight."""
    ends = np.arange(1, cause.lags + 1)
    if cause.lags > 2 * SINGLE_LAGS:
        distant = np.geomspace(SINGLE_LAGS, cause.lags, SINGLE_LAGS).round().astype(int)
        ends = np.union1d(ends[:SINGLE_LAGS], distant)
    levels: list[int | None] = [None]
    if cause.source.is_category:
        counts = np.bincount(cause.source.values.astype(int))
        levels = [int(code) for code in np.argsort(-counts, kind="stable")[1 : MAX_LEVELS + 1]]
    pairs = [
        cause.stock(f"{end}:{level}", np.r_[np.zeros(last + 1), np.ones(end - last)], level)
        for (last, end), level in product(zip(np.r_[0, ends], ends, strict=False), levels)
    ]
    return Adstock.of(pairs, [cause.source] * cause.acts_at_once)


def first_guess(cause: Lagged) -> Adstock:
    return step_by_step(cause) if cause.source.is_category else _geometric(cause, 0.4, None, False)


def choose_adstock(cause: Lagged, rows: Ints, partial: Partial, residuals: Floats) -> Adstock:
    """The form with the lowest BIC. `residuals` are the outcome's, after `partial`."""
    free = step_by_step(cause)
    if cause.source.is_category:
        return free

    def price(left: float, parameters: int) -> float:
        floor = 1e-10 * float(residuals @ residuals) + 1e-300
        return float(len(rows) * np.log(max(left, floor)) + parameters * np.log(len(rows)))

    def best_warp(values: Floats, beside: Floats) -> tuple[float, float | None, bool]:
        warps: list[tuple[float | None, bool]] = [(None, False)]
        if values.min() >= 0 < values.max() and len(np.unique(values)) > 2:
            warps += product(values.mean() * np.array(KNEES), (False, True))
        tried = np.array([warp(values / k, flat, np) if k else values for k, flat in warps])
        others = np.linalg.qr(partial(beside).T)[0] if len(beside) else np.zeros((len(rows), 0))
        columns = np.vstack([partial(tried), residuals])
        columns -= (columns @ others) @ others.T
        gains = (columns[:-1] @ residuals) ** 2 / ((columns[:-1] ** 2).sum(axis=1) + 1e-300)
        left = columns[-1] @ columns[-1] - gains
        prices = [price(rest, bool(knee)) for rest, (knee, _) in zip(left, warps, strict=True)]
        return min(prices), *warps[int(np.argmin(prices))]

    def fading(decay: float) -> tuple[float, float | None, bool]:
        return best_warp(cause.stock("", cause.fading(decay))[0].values[rows], np.zeros((0, 0)))

    rough = min(DECAYS, key=lambda decay: fading(decay)[0])
    near = np.clip(rough + np.linspace(-0.06, 0.06, 7), 0.01, 0.99)
    decay = float(min(near, key=lambda decay: fading(decay)[0]))
    fading_price, knee, saturates = fading(decay)
    first, *rest = (item.values[rows] for item in free.inputs)
    free_price = best_warp(first, np.reshape(rest, (-1, len(rows))))[0]
    # Where the two are as large, the free form is the more general.
    if free_price + price(1.0, len(rest)) - price(1.0, 1) <= fading_price + 1e-9:
        return free
    return _geometric(cause, decay, knee, saturates)


def _geometric(cause: Lagged, decay: float, knee: float | None, saturates: bool) -> Adstock:
    item, stock = cause.stock("fading", cause.fading(decay))
    pairs = [(replace(item, flexible=True, knee=knee, saturates=saturates), stock)]
    # The stock's derivative in its decay. Its weight is near 0, and adstocks the doubt about decay.
    if (change := cause.fading(decay + 1e-4) - cause.fading(decay)).any():
        pairs.append(cause.stock("decay", change / np.abs(change).sum()))
    return Adstock.of(pairs, [])
