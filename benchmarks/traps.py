"""Seeded worlds in which a plain regression on the columns gives a confident wrong answer."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.worlds import World, conditions, days, wander, world_of

Rng = np.random.Generator


def _panel(steps: int, entities: int) -> dict[str, Any]:
    time, entity = np.indices((steps, entities))
    return {"time": time, "entity": np.char.add("s", entity.astype(str))}


def _grouped(rng: Rng, rows: int, effect: float, groups: int, name: str, label: Any) -> World:
    """Better groups have more of the lever."""
    group, quality = rng.integers(groups, size=rows), rng.normal(size=groups)
    columns = {name: label(group), "x": 10 + quality[group] + rng.normal(size=rows)}
    rest = 100 + 6 * quality[group] + 3 * rng.normal(size=rows)
    return world_of(columns, lambda x: rest - 2 * effect * x, {"shift": 0.5})


def many_levels(rng: Rng, rows: int, effect: float) -> World:
    return _grouped(rng, rows, effect, rows // 6, "z", lambda g: np.char.add("p", g.astype(str)))


def number_codes(rng: Rng, rows: int, effect: float) -> World:
    return _grouped(rng, rows, effect, int(rng.integers(8, 30)), "z", lambda group: 101 + group)


def label_confounds(rng: Rng, rows: int, effect: float) -> World:
    return _grouped(rng, rows, effect, int(rng.integers(5, 30)), "label", lambda group: group)


def bent_lever(rng: Rng, rows: int, effect: float) -> World:
    """The lever follows a curve of the conditions closely, and the outcome faintly."""
    z, columns = conditions(rng, rows)
    bent = z[0] * z[1] if rng.random() < 0.5 else np.abs(z[0]) + np.cos(2 * z[1])
    columns["x"] = 2 * bent + z[2] + 0.7 * rng.normal(size=rows)
    rest = 20 + 0.4 * bent + z[2] + rng.normal(size=rows)
    return world_of(columns, lambda x: rest + effect * x, {"shift": 0.5})


def many_offers(rng: Rng, rows: int, effect: float) -> World:
    """Two of a lever's many levels are compared."""
    offer, worth = rng.permutation(rows) % (rows // 8), 5 * rng.normal(size=rows // 8)
    worth[1] = worth[0] + 15 * effect
    table = {
        "x": np.char.add("k", offer.astype(str)),
        "y": 100 + worth[offer] + 3 * rng.normal(size=rows),
    }
    spec = {"variables": {"x": {"role": "lever"}, "y": {"role": "outcome"}}}
    return World(spec, pl.DataFrame(table), {"set": "k1"}, 15 * effect, {"versus": {"x": "k0"}})


def own_slopes(rng: Rng, rows: int, effect: float) -> World:
    """One store is asked about."""
    stores = rows // 12
    columns = _panel(12, stores) | {"x": rng.uniform(4, 8, (12, stores))}
    rest = 100 + 10 * rng.normal(size=stores) + 2 * rng.normal(size=(12, stores))
    slopes = -effect * (4 + rng.normal(size=stores))
    first, where = np.s_[:, 0], {"entity": "s0"}
    return world_of(columns, lambda x: rest + slopes * x, {"shift": 0.3}, rows=first, where=where)


def two_waves(rng: Rng, rows: int, effect: float) -> World:
    """A fifth of the stores drop out."""
    stores = rows // 2
    quality = rng.normal(size=stores)
    columns = _panel(2, stores) | {"x": 10 + quality + 0.7 * rng.normal(size=(2, stores))}
    rest = 100 + 8 * quality + 2 * rng.normal(size=(2, stores))
    world = world_of(columns, lambda x: rest - 2 * effect * x, {"shift": 0.5})
    return replace(world, table=world.table.head(int(1.8 * stores)))


def peak_hours(rng: Rng, rows: int, effect: float) -> World:
    hour = np.arange(rows)
    peak = np.isin(hour % 24, rng.choice(24, 5, replace=False))
    time = (np.datetime64("2024-05-06T00") + hour).astype("datetime64[ms]")
    columns = {"time": time, "x": 10 + 4 * peak + rng.normal(size=rows)}
    rest = 100 + 60 * peak + 3 * rng.normal(size=rows)
    return world_of(columns, lambda x: rest - 3 * effect * x, {"shift": 0.5})


def blank_confounder(rng: Rng, rows: int, effect: float) -> World:
    demand = rng.normal(size=rows)
    columns = {"z": np.where(rng.random(rows) < 0.35, np.nan, demand)}
    columns["x"] = 10 + demand + 0.6 * rng.normal(size=rows)
    rest = 100 + 10 * demand + 3 * rng.normal(size=rows)
    world = world_of(columns, lambda x: rest - 3 * effect * x, {"shift": 0.5})
    return replace(world, table=world.table.fill_nan(None))


def pull_forward(rng: Rng, rows: int, effect: float) -> World:
    """A promotion borrows more from the next steps than it gains. No lags are declared."""
    columns = {"time": days(rows), "x": 1.0 * (rng.random(rows) < 0.25)}
    rest, weights = 500 + 10 * rng.normal(size=rows), effect * np.array([50, -45, -30])
    return world_of(columns, lambda x: rest + lfilter(weights, 1, x), {"set": 0})


def carry_over(rng: Rng, rows: int, effect: float) -> World:
    """No lags are declared."""
    columns = {"time": days(rows), "x": rng.uniform(20, 100, rows)}
    rest = 400 + 8 * wander(rng, 0.3, rows)
    weights = 0.4 * effect * rng.uniform(0.4, 0.8) ** np.arange(int(rng.integers(3, 9)))
    return world_of(columns, lambda x: rest + lfilter(weights, 1, x), {"scale": 0.9})


def staggered(rng: Rng, rows: int, effect: float) -> World:
    """Stores adopt in three waves, or never, and the effect grows."""
    stores = max(rows // 24, 12)
    start = np.array([6, 11, 16, 99])[np.arange(stores) % 4]
    columns = _panel(24, stores) | {"x": 1.0 * (np.arange(24)[:, None] >= start)}
    rest = (
        100
        + 5 * rng.normal(size=stores)
        + 2 * wander(rng, 0.7, 24, 1)
        + rng.normal(size=(24, stores))
    )
    growth, adopted = rng.uniform(0.1, 0.5), columns["x"] > 0
    return world_of(
        columns,
        lambda x: rest + effect * (2 * x + growth * x.cumsum(0)),
        {"set": 0},
        rows=adopted,
        where={"x": 1},
    )


def switch_off(rng: Rng, rows: int, effect: float) -> World:
    """Regions differ 300-fold in size, and the lever is set to 0."""
    size, steps = np.geomspace(1, 300, 10), rows // 10
    columns = _panel(steps, 10) | {"x": size * rng.uniform(200, 800, (steps, 10))}
    rest = size * (5000 + 200 * wander(rng, 0.8, steps, 1) + 150 * rng.normal(size=(steps, 10)))
    return world_of(columns, lambda x: rest + 2 * effect * x, {"set": 0})


def between_only(rng: Rng, rows: int, effect: float) -> World:
    """A trial that is assigned by store."""
    stores = max(rows // 15, 12)
    columns = _panel(15, stores) | {"x": np.tile(rng.permutation(stores) % 2.0, (15, 1))}
    rest = 100 + 3 * rng.normal(size=stores) + 3 * rng.normal(size=(15, stores))
    return world_of(columns, lambda x: rest + 10 * effect * x, {"set": 1})


def churn(rng: Rng, rows: int, effect: float) -> World:
    """An introductory price ends after some months, and does nothing. Churn ends a customer."""
    customers = rows // 4
    months, ends = np.minimum(rng.geometric(0.1, customers), 19), rng.integers(2, 9, customers)
    who = np.repeat(np.arange(customers), np.minimum(months, 18))
    age = np.concatenate([np.arange(min(count, 18)) for count in months])
    table = {
        "time": age + rng.integers(12, size=customers)[who],
        "entity": np.char.add("c", who.astype(str)),
    }
    table |= {"x": 20 + 5 * (age >= ends[who]), "y": 1 * (age == months[who] - 1)}
    spec = {"time": "time", "entity": "entity"}
    variables = {"x": {"role": "lever"}, "y": {"role": "outcome"}}
    return World(spec | {"variables": variables}, pl.DataFrame(table), {"set": 20}, 0.0)


def order_log(rng: Rng, rows: int, effect: float) -> World:
    """The lever is set for whole days, which differ."""
    count = int(rng.integers(12, 40))
    day = np.arange(rows) % count
    columns = {"label": np.char.add("d", day.astype(str)), "x": (rng.permutation(count) % 2.0)[day]}
    rest = 50 + 3 * rng.normal(size=count)[day] + 8 * rng.normal(size=rows)
    return world_of(columns, lambda x: rest + 8 * effect * x, {"set": 1})
