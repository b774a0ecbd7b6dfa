"""How often the schema guard alarms on ordinary uploads, and on ones whose meaning has changed.

python -m benchmarks.guard [DATA_FOLDER]
"""

from collections.abc import Callable, Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from benchmarks.real_series import data_folder
from cfaas.memory.drift import inspect
from cfaas.schemas.spec import Spec

SPEC = Spec.model_validate(
    {
        "time": "day",
        "entity": "store",
        "variables": {
            "price": {"role": "lever"},
            "display": {"role": "lever", "kind": "category"},
            "temp": {"role": "condition"},
            "units": {"role": "outcome"},
        },
    }
)
SERIES = Spec.model_validate({"time": "time", "variables": {"value": {"role": "outcome"}}})
FIRST = date(2021, 1, 4)

Change = Callable[[pl.DataFrame], pl.DataFrame]
CHANGES: dict[str, tuple[str, Change]] = {
    "price in cents": ("price", lambda new: new.with_columns(pl.col("price") * 100)),
    "units in thousands": ("units", lambda new: new.with_columns(pl.col("units") / 1000)),
    "temp in Fahrenheit": ("temp", lambda new: new.with_columns(pl.col("temp") * 1.8 + 32)),
    "display renamed": (
        "display",
        lambda new: new.with_columns(pl.col("display").str.to_uppercase()),
    ),
    "display's codes swapped": (
        "display",
        lambda new: new.with_columns(pl.col("display").replace({"none": "end", "end": "none"})),
    ),
    "units cumulative": (
        "units",
        lambda new: new.with_columns(pl.col("units").cum_sum().over("store")),
    ),
}


def seasonal_shop(seed: int, stores: int, days: int = 3 * 364) -> pl.DataFrame:
    """Daily rows with yearly and weekly seasons, growth, weather that lingers and held prices."""
    rng, day = np.random.default_rng(seed), np.arange(days)
    year = np.sin(2 * np.pi * (day / 365.25 + rng.random()))
    weather = np.convolve(rng.normal(0, 2, days), 0.7 ** np.arange(30))[:days]
    parts = []
    for store in range(stores):
        price = np.repeat(rng.uniform(4, 6, days // 7 + 1).round(1), 7)[:days]
        display = rng.choice(["none", "front", "end"], days, p=[0.8, 0.15, 0.05])
        level = rng.uniform(100, 200) * (1 + day / 4000) * (1 + 0.3 * year) * (5 / price)
        columns = {
            "day": [FIRST + timedelta(step) for step in range(days)],
            "store": f"s{store}",
            "price": price,
            "display": display,
            "temp": 12 + 10 * year + weather,
            "units": rng.poisson(level * (1 + 0.25 * (day % 7 >= 5))).astype(float),
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts).sort("day", "store")


def uploads(table: pl.DataFrame, days: int, count: int) -> Iterator[tuple[pl.DataFrame, ...]]:
    """Earlier rows and the next `days` of rows, at even points from the table's fourth month."""
    for start in np.linspace(90, table["day"].n_unique() - days, count).astype(int).tolist():
        first, last = FIRST + timedelta(start), FIRST + timedelta(start + days - 1)
        day = pl.col("day")
        yield table.filter(day < first), table.filter(day.is_between(first, last))


def alarmed(earlier: pl.DataFrame, new: pl.DataFrame, spec: Spec = SPEC) -> set[str]:
    return {alarm.field for alarm in inspect(earlier, pl.concat([earlier, new]), spec).alarms}


def main() -> None:
    shapes = [(1, 7), (1, 28), (8, 7), (8, 28)]
    print("Share of uploads with an alarm, by (stores, days in an upload):", shapes)
    cases = [
        [pair for seed in range(5) for pair in uploads(seasonal_shop(seed, stores), days, 20)]
        for stores, days in shapes
    ]
    rates = (np.mean([bool(alarmed(*pair)) for pair in pairs]) for pairs in cases)
    print(f"{'ordinary':24}", *(f"{rate:5.0%}" for rate in rates))
    for name, (field, change) in CHANGES.items():
        rates = (np.mean([field in alarmed(a, change(b)) for a, b in pairs]) for pairs in cases)
        print(f"{name:24}", *(f"{rate:5.0%}" for rate in rates))
    if folder := data_folder():
        births = pl.read_csv(folder / "series/us_births.csv", try_parse_dates=True)
        births = births.select(time="date", value="births")
        ends = range(91, births.height - 7, 21)
        rate = np.mean([bool(alarmed(births[:at], births[at : at + 7], SERIES)) for at in ends])
        print(f"US births, {len(ends)} weekly uploads: {rate:.1%}")


if __name__ == "__main__":
    main()
