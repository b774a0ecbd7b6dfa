"""Small worlds whose best settings are known without any of the project's code."""

import numpy as np
import polars as pl

COST, INTERCEPT, SLOPE = 2.0, 200.0, 16.0
BOOSTS = {"none": 0.0, "shelf": 14.0, "end_cap": 30.0}
FEES = {"none": 0.0, "shelf": 20.0, "end_cap": 130.0}

DEMAND = {
    "variables": {
        "price": {"role": "lever"},
        "display": {"role": "lever", "kind": "category"},
        "flyer": {"role": "lever", "kind": "binary"},
        "cost": {"role": "condition"},
        "units": {"role": "outcome", "parents": ["price", "display", "flyer"], "aggregate": "sum"},
        "profit": {
            "role": "outcome",
            "formula": "(price - cost) * units - 25 * flyer"
            " - if(display == 'shelf', 20, if(display == 'end_cap', 130, 0))",
        },
    },
    "constraints": ["price >= 1.5 * cost", "units <= 180"],
}


def units(price, display, flyer):
    return INTERCEPT - SLOPE * price + BOOSTS[display] + 10 * flyer


def profit(price, display, flyer):
    return (price - COST) * units(price, display, flyer) - 25 * flyer - FEES[display]


def demand(rows=400):
    """Linear demand, with a display and a flyer that add to it at a fee."""
    rng = np.random.default_rng(0)
    price, flyer = rng.uniform(3.2, 11, rows), rng.integers(0, 2, rows)
    display = rng.choice(list(BOOSTS), rows)
    sold = np.vectorize(units)(price, display, flyer) + rng.normal(0, 1.5, rows)
    columns = {"price": price, "display": display, "flyer": flyer, "units": sold}
    return pl.DataFrame(columns | {"cost": COST + rng.uniform(-0.1, 0.1, rows)})


RETURNS = {"tv": 30.0, "search": 40.0, "radio": 20.0}
"""Not in alphabetical order, so a setting that is bound by position shows."""
CHANNELS = {
    "variables": {name: {"role": "lever", "min": 0} for name in RETURNS}
    | {"sales": {"role": "outcome", "aggregate": "sum"}}
}


def channels(seed=0, noise=0.5, rows=600):
    """Sales grow with the root of each spend, so the best split follows the returns' squares."""
    rng = np.random.default_rng(seed)
    spend = {name: rng.uniform(10, 200, rows) for name in RETURNS}
    sales = sum(RETURNS[name] * np.sqrt(spend[name]) for name in RETURNS)
    return pl.DataFrame(spend | {"sales": 500 + sales + rng.normal(0, noise, rows)})


NOISE = {
    "variables": {
        "colour": {"role": "lever", "kind": "category"},
        "clicks": {"role": "outcome"},
    }
}


def noise(seed, rows=360):
    """Twelve colours, none of which does anything."""
    rng = np.random.default_rng(seed)
    colour = rng.choice(list("abcdefghijkl"), rows)
    return pl.DataFrame({"colour": colour, "clicks": rng.normal(50, 5, rows)})
