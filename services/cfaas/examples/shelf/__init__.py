"""Two years of weekly prices for a shelf of products, each with its own known elasticity."""

import numpy as np
import polars as pl

from cfaas_compute.arrays import Floats

PRODUCTS, WEEKS = 12, 104


def demand(products: int = PRODUCTS) -> tuple[Floats, Floats, Floats]:
    """Each product's cost, its elasticity, and its weekly units at 1.5 times its cost."""
    rng = np.random.default_rng(products)
    cost, units = rng.uniform(1, 6, products).round(2), rng.uniform(100, 900, products)
    return cost, -rng.uniform(2.2, 4.5, products), units


def expected_units(price: Floats) -> Floats:
    """From prices [..., product]."""
    cost, elasticity, units = demand(price.shape[-1])
    return np.asarray(units * (price / (1.5 * cost)) ** elasticity)


def generate(seed: int = 7, products: int = PRODUCTS, weeks: int = WEEKS) -> pl.DataFrame:
    """The defaults give `data.csv`."""
    rng, cost = np.random.default_rng(seed), demand(products)[0]
    week, product = np.indices((weeks, products))
    price = (cost * rng.uniform(1.15, 2, week.shape)).round(2)
    columns = {
        "week": np.datetime64("2023-01-02") + 7 * week,
        "product": np.char.add("p", np.char.zfill((product + 1).astype(str), len(str(products)))),
        "price": price,
        "cost": cost[product],
        "units": np.rint(expected_units(price) * rng.lognormal(0, 0.1, week.shape)).astype(int),
    }
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})
