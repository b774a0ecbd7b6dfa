"""Small worlds whose true mechanisms are known, each fitted once for all the tests."""

from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from string import ascii_lowercase

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.asking import fit
from benchmarks.large import CHAIN, DAYS, chain
from cfaas.schemas.spec import Spec

STORES = {
    "time": "week",
    "entity": "store",
    "variables": {
        "price": {"role": "lever", "unit": "USD", "min": 1, "max": 9},
        "display": {"role": "lever", "kind": "category"},
        "coupon": {"role": "lever", "kind": "binary"},
        "temp": {"role": "condition"},
        "cost": {"role": "condition"},
        "region": {"role": "label"},
        "units": {
            "role": "outcome",
            "parents": ["price", "display", "coupon", "temp", "store"],
            "aggregate": "sum",
        },
        "revenue": {"role": "outcome", "formula": "price * units", "aggregate": "sum"},
        "profit": {"role": "outcome", "formula": "(price - cost) * units", "aggregate": "sum"},
        "margin": {"role": "outcome", "formula": "profit / revenue", "aggregate": "formula"},
    },
}
LIFT = {"none": 0.0, "shelf": 0.1, "end_cap": 0.3}
ELASTICITY = -1.5

MEDIA = {
    "time": "day",
    "entity": "city",
    "variables": {
        "spend": {"role": "lever", "min": 0},
        "rain": {"role": "condition"},
        "sales": {"role": "outcome", "lags": {"spend": 5, "sales": 1}, "aggregate": "sum"},
    },
}
CARRY, KEPT = 2.0 * 0.5 ** np.arange(6), 0.4


@cache
def stores_table():
    rng, shape = np.random.default_rng(1), (80, 12)
    week, store = np.indices(shape)
    size = rng.normal(size=shape[1])
    temp = 15 + 5 * rng.normal(size=shape)
    price = 4 * np.exp(0.05 * size + 0.005 * (temp - 15) + 0.15 * rng.normal(size=shape))
    display, coupon = rng.choice(list(LIFT), shape), rng.random(shape) < 0.3
    lift = np.vectorize(LIFT.get)(display) + 0.15 * coupon + 0.01 * temp + 0.4 * size
    columns = {
        "week": np.datetime64("2022-01-03") + 7 * week,
        "store": np.char.add("s", store.astype(str)),
        "region": np.where(store < 5, "north", "south"),
        "price": price,
        "display": display,
        "coupon": np.where(coupon, "yes", "no"),
        "temp": temp,
        "cost": rng.uniform(1.5, 2, shape),
        "units": 100 * (price / 4) ** ELASTICITY * np.exp(lift + 0.05 * rng.normal(size=shape)),
    }
    return pl.DataFrame({name: values.ravel() for name, values in columns.items()})


@cache
def stores():
    return fit(STORES, stores_table())


@cache
def media_table(cities=3):
    rng, shape = np.random.default_rng(2), (200, cities)
    rain, spend = rng.normal(size=shape), rng.uniform(2, 8, shape)
    pushed = lfilter(CARRY, 1, spend - 5, axis=0) - rain + 0.3 * rng.normal(size=shape)
    days = [date(2023, 1, 1) + timedelta(day) for day in range(shape[0])]
    return pl.DataFrame({
        "day": np.repeat(np.array(days, "datetime64[D]"), cities),
        "city": [ascii_lowercase[n % 26] * (1 + n // 26) for n in range(cities)] * shape[0],
        "spend": spend.ravel(),
        "rain": rain.ravel(),
        "sales": 100 + lfilter([1], [1, -KEPT], pushed, axis=0).ravel(),
    })  # fmt: skip


@cache
def media():
    return fit(MEDIA, media_table())


def flat(levers, **columns):
    """A table with no time, in which `y` is the outcome and the other columns are conditions."""
    roles = {name: "lever" if name in levers else "condition" for name in columns}
    variables = {name: {"role": role} for name, role in (roles | {"y": "outcome"}).items()}
    return {"variables": variables}, pl.DataFrame(columns)


def respecified(fitted, **fields):
    """The same fit under a spec that differs in what only answers read, such as `privacy`."""
    spec = Spec.model_validate(fitted.spec.model_dump(exclude_defaults=True) | fields)
    return replace(fitted, frame=replace(fitted.frame, spec=spec))


def codes(finding):
    return {warning.code for warning in finding.warnings}


@cache
def chain_table():
    """Too many rows for the sample to hold, with a seventh of them missing."""
    return chain(100 * DAYS, days=90).filter(pl.int_range(pl.len()) % 7 > 0)


@cache
def chain_of_stores():
    sums = {"role": "outcome", "aggregate": "sum"}
    outcomes = {
        "units": sums,
        "revenue": sums | {"formula": "price * units"},
        "return": {"role": "outcome", "formula": "revenue / ads", "aggregate": "formula"},
    }
    return fit(CHAIN | {"variables": CHAIN["variables"] | outcomes}, chain_table())


@cache
def many_cities():
    """Lags, on too many rows for the sample to hold."""
    return fit(MEDIA, media_table(cities=30))
