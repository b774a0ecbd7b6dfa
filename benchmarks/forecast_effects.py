"""How often the interval of a change to future rows holds the change that then comes.

python -m benchmarks.forecast_effects

Demand wanders, so its forecast is uncertain, while the price's effect is known well.
"""

from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from benchmarks.asking import ask, fit
from cfaas_compute.arrays import Floats

WORLDS, DAYS, AHEAD, RAISED = 40, 400, 28, 1.0
SPEC: dict[str, Any] = {
    "time": "day",
    "variables": {
        "price": {"role": "lever"},
        "units": {"role": "outcome", "aggregate": "sum"},
        "profit": {"role": "outcome", "formula": "(price - 2) * units", "aggregate": "sum"},
    },
}


def units(level: Floats, price: Floats | float, multiplies: bool) -> Floats:
    return 400 * np.exp(level - 0.2 * price) if multiplies else 400 + 100 * level - 20 * price


def world(seed: int, multiplies: bool, wander: float = 0.04) -> tuple[pl.DataFrame, Floats]:
    """A table, and the level of demand on the days after it."""
    rng = np.random.default_rng(seed)
    level = rng.normal(0, wander, DAYS + AHEAD).cumsum() + rng.normal(0, 0.03, DAYS + AHEAD)
    price, day = rng.uniform(3, 8, DAYS), np.datetime64("2023-01-02") + np.arange(DAYS)
    table = {"day": day, "price": price, "units": units(level[:DAYS], price, multiplies)}
    return pl.DataFrame(table), level[DAYS:]


def main() -> None:
    for multiplies in (True, False):
        held = defaultdict(list)
        for seed in range(WORLDS):
            table, level = world(seed, multiplies)
            fitted = fit(SPEC, table)
            before, after = (units(level, price, multiplies).sum() for price in (4, 4 + RAISED))
            truths = {"units": after - before, "profit": (2 + RAISED) * after - 2 * before}
            for outcome, truth in truths.items():
                change = {"assume": {"price": 4}, "intervention": {"price": {"shift": RAISED}}}
                low, high = ask(fitted, outcome=outcome, horizon=AHEAD, **change).interval or (0, 0)
                held[outcome].append(low <= truth <= high)
        shares = ", ".join(f"{outcome} {sum(its)} of {len(its)}" for outcome, its in held.items())
        print("Demand multiplies:" if multiplies else "Demand adds:", shares, flush=True)


if __name__ == "__main__":
    main()
