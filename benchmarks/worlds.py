"""Seeded simulated worlds in which the true answer to a what-if is known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.special import expit

from cfaas_compute.arrays import Floats


@dataclass(frozen=True)
class World:
    """`truth` is the mean change in `y` when the lever `x` is changed by `change`."""

    spec: dict[str, Any]
    table: pl.DataFrame
    change: dict[str, Any]
    truth: float
    asked: dict[str, Any] = field(default_factory=dict)
    """The question's other fields."""


def world_of(
    columns: dict[str, Any],
    outcome: Callable[[Floats], Floats],
    change: dict[str, float],
    lags: dict[str, int] | None = None,
    rows: Any = slice(None),
    **asked: Any,
) -> World:
    """`outcome` keeps its noise fixed, so calling it twice gives the exact counterfactual.

    Columns named z… are conditions, and `label` is a label. The truth is of the `rows`.
    """
    ((kind, amount),) = change.items()
    x = columns["x"]
    moved = {"set": 0 * x + amount, "shift": x + amount, "scale": x * amount}[kind]
    variables = {name: {"role": "condition"} for name in columns if name.startswith("z")}
    variables |= {"label": {"role": "label"}} if "label" in columns else {}
    variables |= {"x": {"role": "lever"}, "y": {"role": "outcome", "lags": lags or {}}}
    spec = {"variables": variables} | {key: key for key in ("time", "entity") if key in columns}
    table = pl.DataFrame({name: np.ravel(v) for name, v in (columns | {"y": outcome(x)}).items()})
    return World(spec, table, change, float(np.mean((outcome(moved) - outcome(x))[rows])), asked)


def conditions(rng: np.random.Generator, *shape: int) -> tuple[Floats, dict[str, Floats]]:
    z = rng.normal(size=(3, *shape))
    return z, {f"z{index}": values for index, values in enumerate(z)}


def wander(rng: np.random.Generator, kept: float, *shape: int) -> Floats:
    return np.asarray(lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=shape), axis=0))


def days(count: int) -> Any:
    return np.array([date(1990, 1, 1) + timedelta(day) for day in range(count)], "datetime64[D]")


def confounded(rng: np.random.Generator, rows: int, effect: float) -> World:
    """The conditions bend both the lever and the outcome."""
    z, columns = conditions(rng, rows)
    bent = np.sin(z[0]) + 0.4 * z[1] ** 2
    columns["x"] = 0.7 * bent + 0.4 * z[2] + rng.normal(size=rows)
    rest = 10 + 1.5 * bent - z[2] + rng.uniform(0.5, 2) * rng.normal(size=rows)
    return world_of(columns, lambda x: rest + effect * x, {"shift": 0.5})


def treated(rng: np.random.Generator, rows: int, effect: float) -> World:
    """A binary lever is given to the rows that gain most from it."""
    z, columns = conditions(rng, rows)
    columns["x"] = 1.0 * (rng.random(rows) < expit(0.8 * z[0] - 0.5 * z[1]))
    rest = 5 + z[0] + np.abs(z[1]) + 0.5 * z[0] * z[2] + rng.standard_t(5, rows)
    return world_of(columns, lambda x: rest + effect * x * (1 + 0.4 * z[0]), {"set": 1})


def saturating(rng: np.random.Generator, rows: int, effect: float) -> World:
    """Returns diminish, depend on a condition, and carry noise in proportion."""
    z, columns = conditions(rng, rows)
    columns["x"] = np.exp(0.3 * z[0] + 0.4 * rng.normal(size=rows))
    rest = 50 * np.exp(0.2 * z[0] - 0.1 * z[1] ** 2 + 0.15 * rng.normal(size=rows))
    gain = effect * (1 + 0.3 * np.tanh(z[2]))
    return world_of(columns, lambda x: rest * (1 + gain * x / (1 + x)), {"scale": 1.2})


def lagged(rng: np.random.Generator, rows: int, effect: float) -> World:
    """The lever carries over, and shares a weekly cycle with an outcome whose noise lingers."""
    week, weather = np.sin(2 * np.pi * np.arange(rows) / 7), wander(rng, 0.8, rows)
    spend = np.exp(0.2 * week + 0.2 * weather + 0.35 * wander(rng, 0.3, rows))
    rest = 20 + 2 * week + weather + np.linspace(0, 3, rows) + 0.7 * wander(rng, 0.5, rows)
    weights = rng.uniform(0.3, 0.7) ** np.arange(7)
    columns = {"time": days(rows), "z0": weather, "x": spend}
    return world_of(
        columns, lambda x: rest + effect * lfilter(weights, 1, x), {"scale": 1.2}, {"x": 6}
    )


def persistent(rng: np.random.Generator, rows: int, effect: float) -> World:
    """The outcome feeds on its own last value."""
    weather, kept = wander(rng, 0.6, rows), rng.uniform(0.2, 0.7)
    columns = {"time": np.arange(rows), "z0": weather, "x": weather / 2 + rng.normal(size=rows)}
    rest = weather + rng.normal(size=rows)
    return world_of(
        columns,
        lambda x: 30 + lfilter([1], [1, -kept], rest + effect * x),
        {"shift": 0.5},
        {"y": 1},
    )


def panel(rng: np.random.Generator, rows: int, effect: float) -> World:
    """Large stores charge more, all share a drifting market, and each has its own elasticity."""
    stores = int(np.clip(np.sqrt(rows) * rng.uniform(0.4, 1.2), 5, 100))
    steps = rows // stores
    size, market = rng.normal(size=stores), wander(rng, 0.9, steps, 1)
    z, columns = conditions(rng, steps, stores)
    own = wander(rng, 0.5, steps, stores)
    columns["x"] = 4 * np.exp(0.1 * size + 0.04 * market + 0.04 * z[0] + 0.12 * own)
    columns["time"], entity = np.indices((steps, stores))
    columns["entity"] = np.char.add("s", entity.astype(str))
    noise = 0.12 * wander(rng, 0.5, steps, stores)
    rest = 100 * np.exp(0.5 * size + 0.1 * market + 0.1 * z[0] + noise)
    elasticity = -effect * (1 + 0.15 * rng.normal(size=stores))
    return world_of(columns, lambda x: rest * (x / 4) ** elasticity, {"scale": 0.95})


def low_noise(rng: np.random.Generator, rows: int, effect: float) -> World:
    """Almost no noise, so that any error of form outweighs it."""
    z, columns = conditions(rng, rows)
    columns["x"] = rng.uniform(0.5, 1.5, rows) + 0.15 * z[0]
    rest = 20 * expit(z[0] + 1) * (1 - 0.05 * z[1]) + 0.02 * rng.normal(size=rows)
    return world_of(columns, lambda x: rest * (1 + effect * np.tanh(x / 2)) + 5, {"shift": 0.1})
