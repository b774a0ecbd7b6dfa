"""Three years of weekly sales under three advertising channels, whose true returns are known.

Each channel's spend carries over into later weeks and saturates. Budgets rise in the busy season,
which flatters them in the raw data.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

WEEKS = 156


@dataclass(frozen=True)
class Channel:
    """A dollar keeps `retention` of its force each week, for `lags` weeks."""

    retention: float
    lags: int
    ceiling: float  # The most that it can add to a week's sales.
    halfway: float  # The carried-over spend that adds half of that.

    def sales(self, spend: pl.Series) -> pl.Series:
        weights = self.retention ** np.arange(self.lags + 1)
        stock = np.convolve(spend.to_numpy(), weights / weights.sum())[: spend.len()]
        return pl.Series(self.ceiling * stock / (stock + self.halfway))


CHANNELS = {
    "tv": Channel(retention=0.65, lags=8, ceiling=70_000, halfway=18_000),
    "search": Channel(retention=0.15, lags=2, ceiling=48_000, halfway=7_000),
    "social": Channel(retention=0.4, lags=4, ceiling=16_000, halfway=4_000),
}


def advertised_sales(table: pl.DataFrame) -> pl.Series:
    """What the channels truly add to each week. The rows are in time order."""
    added = {name: channel.sales(table[name]) for name, channel in CHANNELS.items()}
    return pl.DataFrame(added).sum_horizontal()


def true_outcomes(recorded: pl.DataFrame, **changes: pl.Expr) -> pl.DataFrame:
    """Each week's `sales` and `profit` under `changes` to spend, keeping its own noise."""
    changed = recorded.with_columns(**changes)
    sales = recorded["sales"] + advertised_sales(changed) - advertised_sales(recorded)
    return changed.select(sales=sales, profit=0.6 * sales - pl.sum_horizontal(*CHANNELS))


def generate(seed: int = 23) -> pl.DataFrame:
    """The default seed gives `data.csv`."""
    rng = np.random.default_rng(seed)
    step = np.arange(WEEKS)
    weeks = [date(2022, 1, 3) + timedelta(weeks=week) for week in range(WEEKS)]
    season = np.cos(2 * np.pi * (step - 47) / 52.18)
    holiday = np.array([week.month == 11 and week.day > 16 for week in weeks], dtype=int)
    on_air = np.repeat(rng.random(WEEKS // 3) < 0.55, 3)  # Television runs in three-week flights.

    def spend(usual: float, spread: float) -> pl.Series:
        return pl.Series(usual * np.exp(rng.normal(0.15 * season, spread)).round(2)).round()

    table = pl.DataFrame(
        {
            "week": weeks,
            "tv": spend(16_000, 0.35) * on_air,
            "search": spend(4_500, 0.5),
            "social": spend(4_000, 0.6),
            "holiday": holiday,
        }
    )
    unadvertised = 90_000 + 70 * step + 9_000 * season + 14_000 * holiday
    sales = advertised_sales(table) + rng.normal(unadvertised, 1_800)
    return table.with_columns(sales=sales.round()).cast({pl.Float64: pl.Int64})
