"""The engine's forecast error with no memory, with every anchor, with static weights and with the
gate; and what memory adds to an answer's time. Each origin has its own fit, on the steps before it.

python -m benchmarks.memory [DATA_FOLDER]
"""

import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.real_series import data_folder, labelled_series, step_of
from benchmarks.remembering import NO_MEMORY, Context, time_of
from benchmarks.simulated_series import eventful_panel
from cfaas_compute.arrays import Floats

ORIGINS = 12
CHOICES = ("every anchor", "static weights", "as the product answers")
KEEP_ALL: dict[str, Any] = {"rules": [{"weight": 100}], "min_confidence": 0}
QUESTIONS: dict[str, dict[str, Any]] = {
    "the whole past": {},
    "one entity's past": {"where": {"series": "s0003"}},
    "the next 7 steps": {"horizon": 7},
    "one entity's next 7 steps": {"horizon": 7, "where": {"series": "s0003"}},
    "without one anchor": {"without": ["event 3"]},
}


def error_ratios(
    values: Floats, step: str | None, origins: Sequence[int], horizon: int
) -> tuple[Floats, int]:
    """Each of CHOICES' mean absolute error over that with no memory, and the learned gates used."""
    errors, gates = np.zeros(1 + len(CHOICES)), 0
    for origin in origins:
        history, future = values[:origin], values[origin : origin + horizon]
        context, bare = Context.of(history, step), Context.of(history, step, **NO_MEMORY)
        static = context.with_failed_gate()
        for index, one in enumerate((bare, static.ruled(**KEEP_ALL), static, context)):
            errors[index] += np.nanmean(np.abs(one.forecast(horizon) - future))
        gates += context.fitted.gate_in_use
    return errors[1:] / errors[0], gates


def report(name: str, ratios: Floats) -> None:
    parts = (f"{choice} {one:.3f}" for choice, one in zip(CHOICES, ratios, strict=True))
    print(name, *parts, sep="; ", flush=True)


def real_series(folder: Path) -> None:
    ratios, gates, slowdowns = [], 0, []
    for name, (values, _) in labelled_series(folder).items():
        horizon = min(12, max(2, len(values) // 20))
        origins = np.linspace(0.6 * len(values), len(values) - horizon, ORIGINS).astype(int)
        found, used = error_ratios(values[:, None], step_of(name), origins.tolist(), horizon)
        ratios.append(found)
        gates += used
        slowdowns.append(fallback_time(Context.of(values[:, None], step_of(name)), horizon))
    means = np.exp(np.log(ratios).mean(axis=0))
    report(f"{len(ratios)} real series, {gates} fits with a learned gate", means)
    report("the worst of them", np.max(ratios, axis=0))
    print(f"a failed gate: error × {means[1] / means[2]:.3f}, time × {np.median(slowdowns):.2f}")


def holidays(folder: Path, horizon: int = 28) -> None:
    table = pl.read_csv(folder / "series/us_births.csv")
    spec = {"time": "date", "variables": {"births": {"role": "outcome"}}}
    errors = np.zeros(3)
    for origin in range(len(table) - 26 * horizon, len(table), horizon):
        days = table[: origin + horizon].drop_nulls().select("date", "holiday").rows()
        typed = [{"name": name, "start": date, "type": name} for date, name in days]
        contexts = (
            Context.fit(spec | {"memory": NO_MEMORY}, table[:origin]),
            Context.fit(spec, table[:origin], typed),
            Context.fit(spec, table[:origin], [one | {"type": "holiday"} for one in typed]),
        )
        future = table["births"].to_numpy()[origin : origin + horizon, None]
        errors += [np.abs(context.forecast(horizon) - future).sum() for context in contexts]
    each, one = errors[1:] / errors[0]
    print(f"US births: {each:.3f} of no memory with a type for each holiday, {one:.3f} with one")


def simulated() -> None:
    panel, origins = eventful_panel(400, 30, np.random.default_rng(0)), range(300, 394, 6)
    ratios, gates = error_ratios(panel, "D", origins, 6)
    context = Context.of(panel[: origins[0]], "D")
    name = f"{len(context.detected)} anchors, a learned gate in {gates} of {len(origins)} fits"
    report(name, ratios)
    print(f"a failed gate: time × {fallback_time(context, 6):.2f}")


def seconds(contexts: Sequence[Context], **question: Any) -> Floats:
    """Each one's median, from turns taken so that a busy machine slows them alike."""
    asks = [partial(context.ask, **question) for context in contexts]
    times = [[timeit.timeit(ask, number=1) for ask in asks] for _ in range(60)]
    medians: Floats = np.median(times, axis=0)
    return medians


def fallback_time(context: Context, horizon: int) -> float:
    usual, failed = seconds([context, context.with_failed_gate()], horizon=horizon)
    return float(failed / usual)


def crowded(steps: int = 330, count: int = 600) -> None:
    """One panel, with 50 and with 12,000 declared anchors."""
    rng, contexts = np.random.default_rng(0), []
    values, cells = 50 + rng.normal(size=(steps, count)), rng.permutation(steps * count)
    for size in (50, 12_000):
        anchors = [
            {
                "name": f"event {at}",
                "start": time_of(cell // count, "D"),
                "shape": "spike",
                "where": {"series": f"s{cell % count:04}"},
            }
            for at, cell in enumerate(cells[:size].tolist())
        ]
        contexts.append(Context.of(values, "D", anchors, capacity=20_000, **NO_MEMORY))
    for name, question in QUESTIONS.items():
        few, many = seconds(contexts, **question)
        print(f"{name}: {1e3 * few:.2f} ms with 50 anchors, × {many / few:.2f} with 12,000")


if __name__ == "__main__":
    simulated()
    holidays(data_folder())
    real_series(data_folder())
    crowded()
