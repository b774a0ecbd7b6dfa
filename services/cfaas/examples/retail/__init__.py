"""Two years of one coffee's weekly sales in eight stores, whose true demand is known.

Managers cut the price and promote more in the busy season, and follow their rival, so the raw
link between price and units is confounded.
"""

from datetime import date, timedelta

import numpy as np
import polars as pl

WEEKS = 104
# Each store's region, format and usual weekly units at $8.
STORES = {
    "Harbour": ("north", "city", 520),
    "Hillside": ("north", "suburb", 340),
    "Station": ("north", "city", 610),
    "Lakeview": ("north", "suburb", 280),
    "Market": ("south", "city", 470),
    "Orchard": ("south", "suburb", 310),
    "Riverside": ("south", "suburb", 390),
    "University": ("south", "city", 560),
}
PRICE_ELASTICITY = -2.2
RIVAL_ELASTICITY = 0.7
PROMOTION_LIFT = {"none": 1.0, "flyer": 1.15, "end_cap": 1.35}
PROMOTION_COST = {"none": 0.0, "flyer": 120.0, "end_cap": 450.0}
HOLIDAY_LIFT = 1.25


def expected_units(table: pl.DataFrame) -> pl.Series:
    """True demand for each row, before noise."""
    usual = pl.col("store").replace_strict({name: store[2] for name, store in STORES.items()})
    return table.select(
        units=usual
        * (pl.col("price") / 8) ** PRICE_ELASTICITY
        * (pl.col("rival_price") / 8) ** RIVAL_ELASTICITY
        * pl.col("promotion").replace_strict(PROMOTION_LIFT)
        * HOLIDAY_LIFT ** pl.col("holiday")
        * (-0.01 * (pl.col("temperature") - 14)).exp()
    ).to_series()


def true_outcomes(recorded: pl.DataFrame, **changes: pl.Expr) -> pl.DataFrame:
    """Each row's `units`, `revenue` and `profit` under `changes`, keeping its own noise."""
    changed = recorded.with_columns(**changes)
    units = recorded["units"] * expected_units(changed) / expected_units(recorded)
    return changed.select(
        units=units,
        revenue=pl.col("price") * units,
        profit=(pl.col("price") - pl.col("cost")) * units
        - pl.col("promotion").replace_strict(PROMOTION_COST),
    )


def generate(seed: int = 11) -> pl.DataFrame:
    """The default seed gives `data.csv`."""
    rng = np.random.default_rng(seed)
    weeks = [date(2023, 1, 2) + timedelta(weeks=step) for step in range(WEEKS)]
    winter = np.cos(2 * np.pi * (np.arange(WEEKS) - 2) / 52.18)
    holiday = np.array([week.month == 12 and week.day > 7 for week in weeks], dtype=int)
    cost = (4.3 + 0.004 * np.arange(WEEKS) + rng.normal(0, 0.04, WEEKS)).round(2)
    stores = []
    for name, (region, layout, _) in STORES.items():
        rival = 8 * np.exp(rng.normal(0, 0.07, WEEKS))
        push = rng.normal(0.4 * winter + holiday, 1)
        markdown = 0.04 * winter + 0.05 * (push > 0.6)
        price = 8 * (rival / 8) ** 0.4 * np.exp(rng.normal(0, 0.09, WEEKS) - markdown)
        columns = {
            "week": weeks,
            "store": name,
            "region": region,
            "format": layout,
            "price": price.round(2),
            "promotion": np.select([push > 1.2, push > 0.6], ["end_cap", "flyer"], "none"),
            "rival_price": rival.round(2),
            "cost": cost,
            "temperature": rng.normal(14 - 9 * winter + 3 * (region == "south"), 2.5).round(1),
            "holiday": holiday,
        }
        stores.append(pl.DataFrame(columns))
    table = pl.concat(stores)
    units = expected_units(table) * np.exp(rng.normal(0, 0.06, table.height))
    return table.with_columns(units=units.round().cast(pl.Int64))
