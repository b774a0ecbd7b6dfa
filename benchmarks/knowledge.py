"""Instruments, trials and spillover in seeded worlds, and the trials that answers propose.

python -m benchmarks.knowledge [WORLDS [FIRST_SEED [KIND …]]]
python -m benchmarks.knowledge time
"""

import sys
import time
from typing import Any

import numpy as np
import polars as pl
from scipy import stats
from scipy.signal import lfilter

from benchmarks.asking import ask, fit
from benchmarks.risks import CONDITION, LEVER, OUTCOME, Rng, World, held, report


def instruments(rng: Rng, rows: int) -> World:
    """Something unrecorded drives the lever too. The lever is a number, or whether it was taken."""
    w, hidden, noise = rng.normal(size=(3, rows))
    count, effect = rng.integers(1, 3), rng.uniform(-2, 2)
    z = 0.4 * w + rng.normal(size=(count, rows))
    x = rng.uniform(0.3, 0.8) * z.sum(axis=0) + 0.5 * w + hidden + 0.5 * rng.normal(size=rows)
    change, truth = {"shift": 0.5}, effect / 2
    if rng.random() < 0.4:
        x = (x > 0) * 1
        change, truth = {"set": 1}, effect * (1 - x.mean())
    y = 20 + effect * x + np.sin(w) + w + 2 * hidden + noise * np.exp(0.2 * z[0])
    columns = {f"z{at}": its for at, its in enumerate(z)}
    variables = {name: {"role": "instrument"} for name in columns}
    variables |= {"x": LEVER | {"instruments": [*columns]}, "w": CONDITION, "y": OUTCOME}  # type: ignore[dict-item]
    table = pl.DataFrame(columns | {"x": x, "w": w, "y": y})
    return World({"variables": variables}, table, {"intervention": {"x": change}}, truth)


def trials(rng: Rng, rows: int) -> World:
    """In half of the worlds, spend follows a demand that no column holds."""
    rows, bias, effect = min(rows, 700), rng.choice([0, 1]), rng.uniform(0.5, 2)
    demand = lfilter([1], [1, -0.5], rng.normal(size=rows))
    tv = np.maximum(20 + 3 * bias * demand + 5 * rng.normal(size=rows), 0)
    sales = 200 + effect * tv + 12 * demand + 5 * rng.normal(size=rows)
    lift = -effect * tv[-28:].sum()
    error = abs(lift) * rng.uniform(0.05, 0.25)
    found = lift + error * rng.normal()
    trial = {"outcome": "sales", "intervention": {"tv": 0}, "window": {"start": rows - 28}}
    trial |= {
        "aggregate": "sum",
        "delta": found,
        "interval": [found - 1.96 * error, found + 1.96 * error],
    }  # type: ignore[dict-item]
    spec = {"time": "day", "variables": {"tv": LEVER, "sales": OUTCOME}, "experiments": [trial]}
    table = pl.DataFrame({"day": np.arange(rows), "tv": tv, "sales": sales})
    return World(spec, table, {"intervention": {"tv": {"scale": 0.8}}}, -0.2 * effect * tv.mean())


def shelves(
    rng: Rng, products: int, stores: int, weeks: int
) -> tuple[dict[str, Any], pl.DataFrame, Any]:
    """And the true units for any prices [week, store, product]. A few pairs are close rivals."""
    shape = weeks, stores, products
    cross = (
        (0.4 + 3 * (rng.random((products, products)) < 0.15))
        * rng.exponential(size=(products,) * 2)
        / products
    )
    np.fill_diagonal(cross, rng.normal(-2, 0.3, products))
    price = np.exp(1 + 0.12 * rng.normal(size=shape) + 0.1 * rng.normal(size=(weeks, 1, products)))
    rest = (
        5
        + 0.5 * rng.normal(size=shape[1:])
        + 0.2 * rng.normal(size=shape)
        + 0.05 * rng.normal(size=(weeks, 1, 1))
    )

    def units(price: Any) -> Any:
        return np.exp(rest + (np.log(price) - 1) @ cross.T)

    week, store, product = np.indices(shape).reshape(3, -1)
    columns = {"week": week, "store": store, "product": product}
    table = pl.DataFrame(columns | {"price": price.ravel(), "units": units(price).ravel()})
    sold = OUTCOME | {"aggregate": "sum", "spillover": {"across": "product", "levers": ["price"]}}
    spec = {
        "time": "week",
        "entity": ["store", "product"],
        "variables": {"price": LEVER, "units": sold},
    }
    return spec, table, units


def spillover(rng: Rng, rows: int) -> World:
    """One product is 10% cheaper. The outcome is a rival's units, or those of all."""
    products, stores = int(rng.integers(3, 10)), int(rng.integers(1, 4))
    spec, table, units = shelves(rng, products, stores, 60)
    price = table["price"].to_numpy().reshape(60, stores, products)
    moves = units(price * np.where(np.arange(products) == 0, 0.9, 1)) - units(price)
    asked = {"intervention": {"price": {"scale": 0.9, "where": {"product": 0}}}}
    if rng.random() < 0.5:
        return World(spec, table, asked | {"where": {"product": 1}}, moves[..., 1].sum())  # type: ignore[operator]
    return World(spec, table, asked, moves.sum())


def proposals(rng: Rng, rows: int) -> dict[str, Any]:
    """A lever that hardly moved, and has an effect that the table cannot show."""
    while True:
        rows, effect = rng.integers(60, 300), rng.choice([-1, 1]) * rng.uniform(0.1, 1.5)
        x, z = rng.normal(10, 1, rows), rng.normal(size=rows)
        table = pl.DataFrame({"x": x, "z": z, "y": effect * x + 3 * z + rng.normal(0, 8, rows)})
        spec = {"variables": {"x": LEVER, "z": CONDITION, "y": OUTCOME}}
        if trial := ask(fit(spec, table), intervention={"x": {"shift": 1}}).trial:
            break
    low, high = trial.settings or (10, 11)
    arms = (effect * its + rng.normal(0, 8, trial.entities // 2) for its in (high, low))
    test = stats.ttest_ind(*arms)
    return {"settles": test.pvalue < 0.05 and test.statistic * effect > 0, "rows": trial.entities}


def fit_times() -> None:
    spec, table, _ = shelves(np.random.default_rng(0), 200, 1, 104)
    plain = spec | {"variables": spec["variables"] | {"units": OUTCOME}}
    took = []
    for its in (plain, spec) * 2:  # The first two compile.
        began = time.process_time()
        fit(its, table)
        took.append(time.process_time() - began)
    print(
        f"200 products: {took[3]:.1f} s with spillover, {took[3] / took[2]:.2f} times that without"
    )


KINDS = {one.__name__: held(one) for one in (instruments, trials, spillover)} | {
    "proposals": proposals
}

if __name__ == "__main__":
    fit_times() if sys.argv[1:] == ["time"] else report(KINDS, *sys.argv[1:])
