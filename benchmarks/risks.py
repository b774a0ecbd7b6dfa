"""Intervals for shares over a limit, peaks, caps and lifetimes, and chance constraints.

    python -m benchmarks.risks [WORLDS [FIRST_SEED [KIND …]]]

A past question's truth keeps each row's own noise. A forecast's is the expected one.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy import special, stats

from benchmarks.asking import ask, fit, search
from cfaas.schemas.searches import Optimization
from cfaas_compute.arrays import Floats

Rng = np.random.Generator
LEVER, CONDITION, OUTCOME = {"role": "lever"}, {"role": "condition"}, {"role": "outcome"}


@dataclass(frozen=True)
class World:
    spec: dict[str, Any]
    table: pl.DataFrame
    question: dict[str, Any]
    truth: float


def noise_of(rng: Rng) -> Callable[[Floats], Floats]:
    """A quantile function with mean 0 and variance 1: normal, heavy-tailed, or skewed."""
    law = [stats.norm(), stats.t(5), stats.gamma(4)][rng.integers(3)]
    return lambda rank: (law.ppf(rank) - law.mean()) / law.std()


def _spreading(
    rng: Rng, rows: int
) -> tuple[dict[str, Any], Callable[[Floats], Floats], Any, Floats]:
    """A confounded lever that moves the mean and the spread, and in a third of worlds the skew."""
    z, rank, noise = rng.normal(size=rows), rng.random(rows), noise_of(rng)
    slope, widening, skews = rng.uniform(-3, 3), rng.uniform(-0.5, 0.5), rng.random() < 1 / 3
    x = 0.5 * z + rng.normal(size=rows)
    change, after = {"shift": 0.5}, x + 0.5
    if rng.random() < 0.5:
        x, change, after = (x > 0) * 1, {"set": 1}, np.ones(rows)

    def outcome(x: Floats) -> Floats:
        share = skews * special.expit(3 * x - 1.5)
        mixed = (1 - share) * noise(rank) + share * (-np.log1p(-rank) - 1)
        return np.asarray(100 + slope * x + 4 * z + 8 * np.exp(widening * x + 0.1 * z) * mixed)

    return {"x": x, "z": z, "y": outcome(x)}, outcome, change, after


def spread(rng: Rng, rows: int) -> World:
    columns, outcome, change, after = _spreading(rng, rows)
    limit = round(float(np.quantile(columns["y"], rng.uniform(0.7, 0.95))), 2)
    over = OUTCOME | {"formula": f"y > {limit}"}
    spec = {"variables": {"x": LEVER, "z": CONDITION, "y": OUTCOME, "over": over}}
    truth = np.mean(outcome(after) > limit) - np.mean(columns["y"] > limit)
    return World(spec, pl.DataFrame(columns), {"intervention": {"x": change}}, truth)


def quantiles(rng: Rng, rows: int) -> World:
    columns, outcome, change, after = _spreading(rng, rows)
    level = float(rng.choice([0.05, 0.5, 0.9, 0.95, 0.99, 1]))
    asked = {
        "intervention": {"x": change},
        "aggregate": {"quantile": level} if level < 1 else "max",
    }
    truth = np.quantile(outcome(after), level) - np.quantile(columns["y"], level)
    spec = {"variables": {"x": LEVER, "z": CONDITION, "y": OUTCOME}}
    return World(spec, pl.DataFrame(columns), asked, truth)


def caps(rng: Rng, rows: int) -> World:
    """The stock may follow the weather, or be fixed. Half of the specs leave it to be found."""
    z, price, noise = (
        rng.normal(size=rows),
        rng.uniform(4, 6, rows),
        noise_of(rng)(rng.random(rows)),
    )
    multiplies, is_whole = rng.random(2) < 0.5
    stock = np.rint(rng.uniform(100, 125) + rng.choice([0, 6]) * z + rng.uniform(-25, 25, rows))

    def sold(price: Floats, stock: Floats) -> Floats:
        mean = 100 + 10 * z - 12 * (price - 5)
        demand = mean * np.exp(0.15 * noise) if multiplies else np.maximum(mean + 16 * noise, 0)
        return np.asarray(np.minimum(np.rint(demand) if is_whole else demand, stock))

    before = sold(price, stock)
    change, after, limit = {"stock": {"shift": 10}}, sold(price, stock + 10), stock + 10
    if rng.random() < 0.4:
        change, after, limit = {"price": {"shift": -0.4}}, sold(price - 0.4, stock), stock
    name, truth = "sold", np.mean(after - before)
    if rng.random() < 0.5:
        name, truth = "out", np.mean(after >= limit) - np.mean(before >= stock)
    variables = {"price": LEVER, "stock": LEVER, "z": CONDITION}
    variables |= {"sold": OUTCOME | ({"capped_by": "stock"} if rng.random() < 0.5 else {})}
    spec = {"variables": variables | {"out": OUTCOME | {"formula": "sold >= stock"}}}
    table = pl.DataFrame({"price": price, "stock": stock, "z": z, "sold": before})
    return World(spec, table, {"outcome": name, "intervention": change}, truth)


def survival(rng: Rng, rows: int) -> World:
    """A hazard that changes with tenure, and people who differ in a way that no column holds."""
    people, months = rows // 3 + 100, np.arange(1, 19)[:, None]
    z, rank = rng.normal(size=people), rng.random((len(months), people))
    price = np.where(rng.random(people) < special.expit(0.5 * z), 25, 20)
    level = -2.8 + rng.uniform(-0.5, 0.2) * np.log(months) + 0.4 * z + 0.3 * rng.normal(size=people)
    slope, followed = rng.uniform(0, 0.15), rng.integers(6, 19, people)

    def life(price: Any) -> Floats:
        ends = rank < special.expit(level + slope * (price - 20))
        return np.where(ends.any(axis=0), ends.argmax(axis=0) + 1, np.inf)

    before, after, kind = life(price), life(25), rng.integers(3)
    variables = {"price": LEVER, "z": CONDITION, "left": OUTCOME | {"ends": "entity"}}
    seen, change = np.minimum(before, followed).astype(int), {"intervention": {"price": 25}}
    retention = change | {"outcome": "left", "within": 12}
    lost = np.mean(after <= 12) - np.mean(before <= 12)
    if kind == 0:
        table = pl.DataFrame({"price": price, "z": z, "months": seen, "left": 1 * (before <= seen)})
        variables["left"] = variables["left"] | {"duration": "months"}
        return World({"variables": variables}, table, retention, lost)
    tenure, who = np.nonzero(months <= seen)
    columns = {"month": 19 - followed[who] + tenure, "who": who, "price": price[who], "z": z[who]}
    table = pl.DataFrame(columns | {"left": 1 * (before[who] == tenure + 1)})
    variables["revenue"] = OUTCOME | {"formula": "price * (1 - left)", "aggregate": "sum"}  # type: ignore[assignment]
    spec = {"time": "month", "entity": "who", "variables": variables}
    if kind == 1:
        return World(spec, table, retention, lost)
    paid = 25 * np.minimum(after - 1, followed) - price * np.minimum(before - 1, followed)
    return World(spec, table, change | {"outcome": "revenue"}, paid.sum())


def _loads(rng: Rng, rows: int) -> tuple[dict[str, Any], pl.DataFrame, Callable[[float], float]]:
    """Days, and the true chance of a load over 120 for a booking."""
    noise, grows = noise_of(rng), rng.choice([0, 1])

    def load(booked: Any, z: Floats, rank: Floats) -> Floats:
        return np.asarray(booked + 5 * z + 9 * (booked / 100) ** grows * noise(rank))

    booked, z = rng.uniform(75, 115, rows), rng.normal(size=rows)
    columns = {"day": np.datetime64("2022-01-01") + np.arange(rows), "booked": booked, "z": z}
    table = pl.DataFrame(columns | {"load": load(booked, z, rng.random(rows))})
    over = OUTCOME | {"formula": "load > 120", "aggregate": "sum"}
    variables = {"booked": LEVER, "z": CONDITION, "load": OUTCOME, "over": over}
    many = rng.normal(size=20_000), (np.arange(20_000) + 0.5) / 20_000
    return {"time": "day", "variables": variables}, table, lambda at: np.mean(load(at, *many) > 120)


def forecasts(rng: Rng, rows: int) -> World:
    spec, table, chance = _loads(rng, min(rows, 1000))
    asked = {"horizon": 90, "intervention": {"booked": 110}, "versus": {"booked": 100}}
    return World(spec, table, asked, 90 * (chance(110) - chance(100)))


def chances(rng: Rng, rows: int) -> dict[str, float]:
    """The most that may be booked, for a load over its limit on at most 5% of the days."""
    spec, table, chance = _loads(rng, min(rows, 1000))
    goal = {"outcome": "load", "levers": ["booked"], "goal": "max", "horizon": 90}
    fitted, began = fit(spec, table), time.perf_counter()
    found = search(fitted, Optimization, **goal, constraints=["mean(load > 120) <= 0.05"])
    figures = {"breach": chance(found["settings"]["booked"]), "ms": time.perf_counter() - began}
    return figures | {"ms": 1000 * figures["ms"], "optimal": found["status"] == "optimal"}


Trial = Callable[[Rng, int], dict[str, Any]]


def held(draw: Callable[[Rng, int], World]) -> Trial:
    """Whether a world's interval holds its truth."""

    def trial(rng: Rng, rows: int) -> dict[str, Any]:
        world = draw(rng, rows)
        fitted, began = fit(world.spec, world.table), time.perf_counter()
        found = ask(fitted, **world.question)
        assert found.interval is not None and found.delta is not None
        (low, high), truth = found.interval, world.truth
        return {
            "holds": low <= truth <= high,
            "wrong sign": low * high > 0 > found.delta * truth,
            "width": (high - low) / abs(truth) if truth else None,
            "squared z": ((found.delta - truth) / (high - low + 1e-300) * 4) ** 2,
            "ms": 1000 * (time.perf_counter() - began),
        }

    return trial


def report(kinds: dict[str, Trial], count: str = "100", first: str = "0", *named: str) -> None:
    """Worlds have 300 to 3,000 rows."""
    for kind in named or kinds:
        rngs = (
            np.random.default_rng([int(first) + at, *kind.encode()]) for at in range(int(count))
        )
        trials = pl.DataFrame([kinds[kind](rng, int(300 * 10 ** rng.random())) for rng in rngs])
        medians = {"width", "ms", "rows"}.intersection(trials.columns)
        figures = trials.select(pl.exclude(*medians).mean(), pl.col(*medians).median())
        print(
            kind,
            {name: round(its, 3) for name, its in figures.row(0, named=True).items()},
            flush=True,
        )


KINDS = {one.__name__: held(one) for one in (spread, quantiles, caps, survival, forecasts)}

if __name__ == "__main__":
    report(KINDS | {"chances": chances}, *sys.argv[1:])
