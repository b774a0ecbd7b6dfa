"""Errors with memory, as a share of those without, and what memory adds to an answer's time.

    python -m benchmarks.memory DATA_FOLDER SERIES.npz [series | births | levers | speed ...]

`benchmarks/gate_series.py` writes the series. Only those that the gate never saw are read. Each
origin has its own fits, on the steps before it.
"""

import sys
import timeit
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.real_series import data_folder, labelled_series, step_of
from benchmarks.remembering import NO_MEMORY, Context, time_of
from cfaas_compute.arrays import Floats, evenly
from cfaas_compute.gate import Gate, static_relevance
from cfaas_compute.gate.features import FEATURES

ORIGINS = 6
HORIZONS = {"M": 12, "W": 13, "D": 28}
PLANTED = 40
QUESTIONS: dict[str, dict[str, Any]] = {
    "the whole past": {},
    "one entity's past": {"where": {"series": "s0003"}},
    "the next 7 steps": {"horizon": 7},
    "one entity's next 7 steps": {"horizon": 7, "where": {"series": "s0003"}},
    "without one anchor": {"without": ["event 3"]},
}


def unseen_series() -> Iterator[tuple[str, str | None, Floats]]:
    for name, (values, _) in labelled_series(data_folder()).items():
        yield name, step_of(name), values
    for key, values in np.load(Path(sys.argv[2])).items():
        part, step, name = key.split("/")
        if part == "test":
            yield name, None if step == "N" else step, values


def errors_at(values: Floats, step: str | None, origin: int, horizon: int) -> list[float]:
    """With no memory, with static weights and with the gate; and whether an event is recent."""
    history, future = values[:origin, None], values[origin : origin + horizon, None]
    context = Context.of(history, step)
    # A rule takes one-off events out of the next answer, and recurring ones out of the next fit.
    recurs = context.fitted.fitted_events.recurrences
    bare = Context.of(history, step, **NO_MEMORY) if recurs else context.ruled(**NO_MEMORY)
    starts = [context.fitted.locate(anchor.claim).first for anchor in context.detected]
    if not context.detected:
        return [float(np.nansum(np.abs(context.forecast(horizon) - future)))] * 3 + [False]
    errors = (
        float(np.nansum(np.abs(one.forecast(horizon) - future)))
        for one in (bare, context.with_failed_gate(), context)
    )
    return [*errors, max(starts, default=-horizon) >= origin - horizon]


def series() -> None:
    ratios: dict[str, list[Floats]] = {"all origins": [], "within a horizon after an event": []}
    for name, step, values in unseen_series():
        horizon = HORIZONS[step[0]] if step else min(12, max(2, len(values) // 20))
        origins = np.linspace(0.6 * len(values), len(values) - horizon, ORIGINS).astype(int)
        found = np.array([errors_at(values, step, at, horizon) for at in origins.tolist()])
        for its, chosen in zip(ratios.values(), (found, found[found[:, 3] > 0]), strict=True):
            if chosen[:, 0].any():
                its.append(chosen[:, 1:3].sum(axis=0) / chosen[:, 0].sum())
        print(f"{name}: {ratios['all origins'][-1][1]:.3f}", file=sys.stderr, flush=True)
    for which, its in ratios.items():
        for choice, each in zip(("static weights", "the gate"), np.transpose(its), strict=True):
            print(
                f"{len(each)} series, {which}, {choice}: {np.exp(np.log(each).mean()):.3f};"
                f" {np.mean(each <= 1.1):.1%} at most 1.10; the worst {each.max():.2f}"
            )


def births(horizon: int = 28) -> None:
    table = pl.read_csv(data_folder() / "series/us_births.csv").select("date", "births")
    spec = {"time": "date", "variables": {"births": {"role": "outcome"}}}
    errors = np.zeros(2)
    for origin in range(len(table) - 26 * horizon, len(table), horizon):
        contexts = (
            Context.fit(its, table[:origin]) for its in (spec | {"memory": NO_MEMORY}, spec)
        )
        future = table["births"].to_numpy()[origin : origin + horizon, None]
        errors += [np.abs(context.forecast(horizon) - future).sum() for context in contexts]
    print(f"US births, with no holiday declared or named: {errors[1] / errors[0]:.3f}")


def levers() -> None:
    """A promotion on a fifth of the steps adds 2 sigmas. Three of them meet an event of 8 to 15."""
    rng, errors = np.random.default_rng(0), []
    each = [one for one in unseen_series() if len(one[2]) >= 100 and not np.isnan(one[2]).any()]
    spec = {"time": "time", "variables": {"on": {"role": "lever"}, "value": {"role": "outcome"}}}
    for _, step, whole in (each[at] for at in evenly(len(each), PLANTED)):
        values, times = whole[-200:], [time_of(at, step) for at in range(len(whole))][-200:]
        sigma, on = np.diff(values).std(), rng.random(len(values)) < 0.2
        met, values = rng.choice(np.flatnonzero(on), 3, replace=False), values + 2 * sigma * on
        values[met] += sigma * rng.uniform(8, 15, 3)
        table = pl.DataFrame({"time": times, "on": on * 1, "value": values})
        told = [{"name": f"event {at}", "start": times[at], "shape": "spike"} for at in met]
        contexts = (
            Context.fit(spec | {"memory": NO_MEMORY}, table),
            Context.fit(spec, table),
            Context.fit(spec, table, told),
        )
        found = (one.ask(intervention={"on": 1}, versus={"on": 0}).delta for one in contexts)
        errors.append([abs(delta / sigma - 2) for delta in found])
    bare, detected, declared = np.mean(errors, axis=0)
    print(
        f"A lever's effect in {len(errors)} series is off by {bare:.2f} sigmas with no memory:"
        f" × {detected / bare:.2f} with events detected, × {declared / bare:.2f} declared"
    )


def seconds(contexts: Sequence[Context], **question: Any) -> Floats:
    """Each one's median, from turns taken so that a busy machine slows them alike."""
    asks = [partial(context.ask, **question) for context in contexts]
    times = [[timeit.timeit(ask, number=1) for ask in asks] for _ in range(60)]
    medians: Floats = np.median(times, axis=0)
    return medians


def speed(events: int = 12_000) -> None:
    features = np.random.default_rng(0).normal(size=(events, FEATURES))
    gate, static = (
        min(timeit.repeat(partial(weigh, features), number=1, repeat=50))
        for weigh in (Gate.shipped().relevance, static_relevance)
    )
    print(
        f"Once in a fit, the gate takes {1e3 * gate:.2f} ms, and static weights {1e3 * static:.2f}"
    )
    crowded()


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
    parts = {part.__name__: part for part in (series, births, levers, speed)}
    for asked in sys.argv[3:] or parts:
        parts[asked]()
