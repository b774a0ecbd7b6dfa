"""Seeded tables of any size, for timing."""

from typing import Any

import numpy as np
import polars as pl

DAYS = 333
CHAIN: dict[str, Any] = {
    "time": "day",
    "entity": "store",
    "variables": {
        **{name: {"role": "lever"} for name in ("price", "ads", "staff")},
        **{name: {"role": "condition"} for name in ("temp", "rain", "rival", "traffic", "stock")},
        "region": {"role": "label"},
        "units": {"role": "outcome"},
    },
}


def chain(rows: int, days: int = DAYS) -> pl.DataFrame:
    """Ten variables in `rows / DAYS` stores. More `days` add rows and leave the earlier ones."""
    shape = days, round(rows / DAYS)
    day, store = np.indices(shape)
    size = np.random.default_rng(0).normal(size=shape[1])
    noise = np.random.default_rng(1).normal(size=(*shape, 9)).transpose(2, 0, 1)
    temp, rain, rival, traffic, stock = noise[:5]
    price = 4 * np.exp(0.04 * size + 0.05 * rival + 0.1 * noise[5])
    ads, staff = np.exp(0.1 * traffic + 0.3 * noise[6]), 8 + 0.5 * traffic + noise[7]
    levers = -1.4 * np.log(price / 4) + 0.6 * ads / (1 + ads) * (1 + 0.3 * np.tanh(temp))
    levers += 0.03 * staff - 0.004 * (staff - 8) ** 2
    rest = 0.3 * size + 0.05 * (rival + traffic - np.abs(rain) + stock) + 0.1 * noise[8]
    columns = {
        "day": np.datetime64("2024-01-01") + day,
        "store": store,
        "region": store % 5,
        "price": price,
        "ads": ads,
        "staff": staff,
        "temp": temp,
        "rain": rain,
        "rival": rival,
        "traffic": traffic,
        "stock": stock,
        "units": 100 * np.exp(levers + rest + 0.05 * np.sin(2 * np.pi * day / 7)),
    }
    table = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    labels = (pl.format(f"{name} {{}}", name).alias(name) for name in ("store", "region"))
    return table.with_columns(*labels, pl.selectors.float().round(4))


def chain_question(rng: np.random.Generator, rows: str = "whole") -> dict[str, Any]:
    """`rows` is `whole`, `window`, `filter` for a test on a number, or `grouped`."""
    question: dict[str, Any] = {"intervention": {"price": {"scale": rng.uniform(0.85, 1.15)}}}
    if rows == "window":
        first = np.datetime64("2024-01-01") + rng.integers(DAYS // 2)
        question["window"] = {"start": str(first), "end": str(first + rng.integers(30, DAYS // 2))}
    if rows == "filter":
        question["where"] = {"temp": {"gt": rng.uniform(-0.5, 0.5)}}
    if rows == "grouped":
        question |= {"group_by": ["region"], "every": "1mo"}
    return question


def many_levers(rows: int, levers: int = 100) -> tuple[dict[str, Any], pl.DataFrame]:
    """Each lever bends, and each pair of neighbours interacts."""
    rng = np.random.default_rng(0)
    x, gains = rng.uniform(1, 3, (levers, rows)), rng.uniform(0.5, 1.5, levers)
    y = gains @ np.log(x) + 0.1 * (x[::2] * x[1::2]).sum(axis=0) + 0.3 * rng.normal(size=rows)
    columns = {f"x{index:03}": values for index, values in enumerate(x)}
    variables = {name: {"role": "lever"} for name in columns} | {"y": {"role": "outcome"}}
    return {"variables": variables}, pl.DataFrame(columns | {"y": y})
