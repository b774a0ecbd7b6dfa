"""Returns and budget plans in simulated media worlds, whose true ones are known.

    python -m benchmarks.media [WORLDS [FIRST SEED]]

Spend follows the season, carries over and saturates. Some channels run in flights, and the others
are always on. Every second spec leaves the lags to the fit.
"""

import sys
from dataclasses import dataclass
from time import process_time
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import minimize

from benchmarks.asking import fit, search
from cfaas.schemas.searches import Contributions, Optimization
from cfaas_compute.arrays import Floats

WEEKS, LAGS = 156, 8
YEAR = slice(78, 130)
NAMES = ["tv", "search", "social", "radio"]


@dataclass(frozen=True)
class World:
    """A channel adds `ceiling · s^slope / (s^slope + halfway^slope)`, where s is its adstock."""

    spend: Floats  # [channel, week]
    retention: Floats
    ceiling: Floats
    halfway: Floats
    slope: Floats
    rest: Floats

    @classmethod
    def draw(cls, seed: int) -> "World":
        rng, week, count = np.random.default_rng(seed), np.arange(WEEKS), len(NAMES)
        season = np.cos(2 * np.pi * (week / 52.18 + rng.random()))
        usual, spread = rng.uniform(3_000, 15_000, count), rng.uniform(0.25, 0.6, (count, 1))
        spend = usual[:, None] * np.exp(rng.normal(0.3 * season, spread, (count, WEEKS)))
        flights = np.repeat(rng.random((count, WEEKS // 3)) < 0.6, 3, axis=1)
        spend *= flights | (rng.random((count, 1)) < 0.5)
        rest = 100_000 + rng.normal(0, 60) * week + 15_000 * season
        return cls(
            spend.round(2),
            rng.uniform(0.1, 0.7, count),
            usual * rng.uniform(1, 6, count),
            usual * rng.uniform(0.5, 2, count),
            rng.choice([1, 1, 1.5, 2], count),
            rng.normal(rest, rng.uniform(1_500, 5_000)),
        )

    def sales(self, scales: Floats) -> Floats:
        """[week], with each channel's spend in the year scaled."""
        spend = self.spend.copy()
        spend[:, YEAR] *= np.maximum(scales, 0)[:, None]
        weights = self.retention[:, None] ** np.arange(LAGS + 1)
        pairs = zip(spend, weights / weights.sum(axis=1, keepdims=True), strict=True)
        stock = np.array([np.convolve(*pair)[:WEEKS] for pair in pairs])
        force = (stock / self.halfway[:, None]) ** self.slope[:, None]
        return np.asarray(self.rest + self.ceiling @ (force / (1 + force)))

    def gain(self, scales: Floats) -> float:
        return float((self.sales(scales) - self.sales(0 * scales + 1)).sum())

    @property
    def totals(self) -> Floats:
        return np.asarray(self.spend[:, YEAR].sum(axis=1))

    @property
    def table(self) -> pl.DataFrame:
        weeks = np.datetime64("2022-01-03") + 7 * np.arange(WEEKS)
        spend = dict(zip(NAMES, self.spend, strict=True))
        return pl.DataFrame({"week": weeks, **spend, "sales": self.sales(np.ones(len(NAMES)))})

    def returns(self, change: float) -> Floats:
        """[channel]: the gain for each unit, when its spend changes by this share."""
        gains = [self.gain(1 + change * one) for one in np.eye(len(NAMES))]
        return np.asarray(gains / (change * self.totals))

    def best_gain(self, bounds: Floats) -> float:
        """For the recorded budget, within `bounds` [channel, 2] on the totals."""
        totals, rng = self.totals, np.random.default_rng(0)
        within = {"type": "ineq", "fun": lambda scales: 1 - scales @ totals / totals.sum()}
        ends = bounds / totals[:, None]
        found = [
            minimize(lambda at: -self.gain(at) / 1e5, start, bounds=ends, constraints=within)
            for start in rng.uniform(*ends.T, (12, len(totals)))
        ]
        return max(self.gain(one.x) for one in found if one.success)


def trial(seed: int) -> dict[str, Any]:
    world, started = World.draw(seed), process_time()
    sales = {"role": "outcome", "aggregate": "sum", "lags": dict.fromkeys(NAMES * (seed % 2), LAGS)}
    levers = {name: {"role": "lever", "aggregate": "sum"} for name in NAMES}
    fitted = fit({"time": "week", "variables": levers | {"sales": sales}}, world.table)
    weeks = world.table["week"][YEAR]
    asked = {"levers": NAMES, "window": {"start": str(weeks[0]), "end": str(weeks[-1])}}
    items, found = search(fitted, Contributions, **asked)["items"], dict[str, Any]()
    found["seconds"] = process_time() - started
    for name, truths in (("roi", world.returns(-1)), ("marginal_roi", world.returns(1e-4))):
        value = np.array([item[name] for item in items], float)
        low, high = np.array([item[f"{name}_interval"] or (np.nan,) * 2 for item in items]).T
        found[f"{name} held"] = ((low <= truths) & (truths <= high)).tolist()
        found[f"{name} error"] = (value / truths - 1).tolist()
        found[f"{name} width"] = ((high - low) / truths).tolist()
    budget = world.totals.sum()
    plan = search(fitted, Optimization, goal="max", vary="total", budget=budget, **asked)
    settings, bounds = (np.array([plan[part][n] for n in NAMES]) for part in ("settings", "bounds"))
    gain, best = world.gain(settings / world.totals), world.best_gain(bounds)
    return found | {"gain": gain, "best": best, "sure": plan["gain"]["sure"]}


def main(worlds: int = 40, first: int = 1000) -> None:
    found = pl.DataFrame([trial(seed) for seed in range(first, first + worlds)])
    for name in ("roi", "marginal_roi"):
        held, error, width = (
            found[f"{name} {its}"].explode() for its in ("held", "error", "width")
        )
        print(f"{name}: {held.mean():.1%} of {len(held)} intervals hold it;", end=" ")
        print(f"the median error is {error.abs().median():.0%}, and width {width.median():.0%}")
    shares = found["gain"] / found["best"]
    print(f"Plans get {found['gain'].sum() / found['best'].sum():.1%} of the best gain", end=" ")
    print(f"in all, and {shares.median():.1%} in the median world")
    sure = found.filter("sure")
    print(f"{len(sure)} are sure, of which {(sure['gain'] <= 0).sum()} gain nothing")
    print(f"A fit and its returns take {found['seconds'].median():.1f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
