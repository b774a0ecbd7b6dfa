"""Where history has data for a lever that carries over, and for the outcome that it leads to.

One week at a lever's highest level is in its range. A quarter at that level builds up a stock
that history never had, so such a lever is judged by its stock.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from cfaas.engine.fitted import Fitted
from cfaas.schemas.common import Where
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.model import DistributedLag
from cfaas_compute.scm.selection import Selection

FAR = 0.25
"""A figure this share past the best run of as many steps is far past any on record."""

_stocks: WeakKeyDictionary[Fitted, dict[tuple[str, str], "Stock | None"]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class Stock:
    """What is carried over: the sum of some of the model's nodes, and its range in history."""

    nodes: tuple[str, ...]
    low: float
    high: float

    def is_outside(self, values: Floats) -> Floats:
        half = (self.high - self.low) / 2
        return np.asarray(np.abs(values - (self.low + half)) > 1.02 * half, float)


def stock_of(fitted: Fitted, lever: str, outcome: str) -> Stock | None:
    """None unless the lever is a number that reaches the outcome through distributed lags."""
    known = _stocks.setdefault(fitted, {})
    if (lever, outcome) not in known:
        known[lever, outcome] = _stock(fitted, lever, outcome)
    return known[lever, outcome]


def _stock(fitted: Fitted, lever: str, outcome: str) -> Stock | None:
    model = fitted.model
    lags = {
        name: node
        for name in model.lags[outcome]
        if isinstance(node := model.nodes.get(name), DistributedLag)
        # An adstock's derivative in its decay has negative weights, and is no stock.
        if node.source == lever and node.weights.min() >= 0
    }
    if not lags or model.domains[lever].levels:
        return None
    nodes = (*sorted(lags), *[lever] * (not any(node.weights[0] for node in lags.values())))
    history = np.sum([fitted.factual.values[name][: fitted.frame.rows] for name in nodes], axis=0)
    return Stock(nodes, float(history.min()), float(history.max()))


def is_far_past_record(
    fitted: Fitted, outcome: str, where: Where | None, rows: Selection, before: float, after: float
) -> bool:
    """`before` and `after` are the outcome's means over the `rows`."""
    if abs(after - before) <= FAR * abs(before):
        return False
    history = fitted.selector.select(slice(0, fitted.frame.rows), where)
    at, step = fitted.selector.known(history, [outcome]).indices, fitted.factual.panel.step
    if not len(at):
        return False
    first, last = step[[*rows.ends]]
    sums, counts = (
        np.bincount(step[at], its) for its in (fitted.factual.values[outcome][at], None)
    )
    run = np.ones(min(last - first + 1, len(sums)))
    sums, counts = (np.convolve(its, run, "valid") for its in (sums, counts))
    side = np.sign(after - before)
    record = max(np.max(side * sums[counts > 0] / counts[counts > 0]), side * before)
    return bool(side * after > record + FAR * abs(record))
