"""Root causes, false alarms and time: `python -m benchmarks.explanations [WORLDS [FIRST SEED]]`.

With `--peer` it also runs DoWhy-GCM, which needs the `peers` group and about ten minutes.
"""

import sys
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.asking import read
from benchmarks.fault_worlds import FaultWorld, fault_world
from benchmarks.timing import medians, timed
from cfaas.engine import Fitted
from cfaas.engine.fit.events.joint import NoMemory, fit_jointly
from cfaas.engine.fit.events.recording import record
from cfaas.engine.fit.learner import Learner
from cfaas.engine.frame import read_frame
from cfaas.schemas.explanations import Explained
from cfaas.usecases.explanations import Explaining
from cfaas_budget import Plan
from cfaas_compute.timeseries.forecast import expected_mean

ORDINARY_DAYS = 5
TIMED_WORLDS = 5
"""DoWhy's defaults take up to minutes for each."""


def fit_history(spec: dict[str, Any], table: pl.DataFrame | bytes) -> Fitted:
    """The service's mechanisms and events, without the Jacobians and the future.

    An explanation reads neither, and compiling them for each new graph is most of a fit.
    """
    described, rows = read(spec, table)
    with threadpool_limits(1):
        joint = fit_jointly(
            lambda: Learner(*read_frame(described, rows)), NoMemory(), lambda *_: None
        )
    learner, events = joint.learner, record(joint, None, None)
    factual = learner.factual
    expected = {
        name: expected_mean(factual, name, its.scale.known, factual.panel, factual.responses[name])
        for name, its in events.by_outcome.items()
    }
    return replace(
        Fitted.bare(learner.frame, factual),
        collinear_inputs=learner.collinear_inputs,
        fitted_events=replace(events, expected=expected),
    )


def explain(fitted: Fitted, **fields: Any) -> Explained:
    """With every event named by its id."""
    names = {one.event.id: one.event.id for one in fitted.events}
    return Explaining({"business_context": "here"} | fields, "en", None, names)(fitted, bool)


def score(world: FaultWorld) -> dict[str, float]:
    """An outcome's own fault may be named as its departure, or as an event detected in it."""
    fitted = fit_history(world.spec, world.table)
    found, seconds = timed(explain, fitted, **world.question(world.step))
    top = found.causes[0]
    is_first = (top.variable or (top.kind == "unexplained" and world.outcome)) == world.cause
    steps = np.arange(world.table["day"].n_unique())
    calm = np.random.default_rng(0).choice(steps[abs(steps - world.step) > 3], ORDINARY_DAYS)
    alarms = [explain(fitted, **world.question(int(step))).unusual for step in calm]
    scores = {"first": is_first, "unusual": found.unusual, "alarms": np.mean(alarms)}
    for root in (one for one in found.causes if one.name == world.cause and one.kind != "outcome"):
        if world.part is not None:
            scores["covered"] = root.interval[0] <= world.part <= root.interval[1]
    return {name: float(its) for name, its in scores.items()} | {"seconds": seconds}


def wide_table() -> dict[str, float]:
    """Seconds for 20 causes on 20,000 rows: a day, a week, and one half against the other."""
    rng, first = np.random.default_rng(0), datetime(2023, 1, 1)
    causes = {f"x{at}": rng.normal(0, 1, 20_000) for at in range(20)}
    y = sum(np.tanh(its) for its in causes.values()) + causes["x0"] * causes["x1"]
    hours = [first + timedelta(hours=at) for at in range(20_000)]
    table = pl.DataFrame({"time": hours, "y": y + rng.normal(0, 1, 20_000)} | causes)
    variables = {name: {"role": "condition"} for name in causes} | {"y": {"role": "outcome"}}
    fitted = fit_history({"time": "time", "variables": variables}, table)
    asked: dict[str, dict[str, Any]] = {
        "a day": {"window": {"start": "2024-03-05", "end": "2024-03-05"}},
        "a week": {"window": {"start": "2024-03-04", "end": "2024-03-10"}},
        "halves": {"window": {"start": "2024-02-22"}, "against": {"window": {"end": "2024-02-21"}}},
    }
    cold = timed(explain, fitted, **asked["a day"])[1]
    kinds = {name: lambda its=its: explain(fitted, **its) for name, its in asked.items()}
    return {"the first": cold} | medians(kinds, rounds=5)


def main(worlds: int = 200, first: int = 1000) -> None:
    seeds = range(first, first + worlds)
    scores = [score(fault_world(seed)) for seed in seeds]
    right, unusual, alarms = (
        np.mean([its[k] for its in scores]) for k in ("first", "unusual", "alarms")
    )
    print(f"The planted cause ranks first in {right:.1%} of {worlds} worlds.")
    print(f"Unusual: {unusual:.1%} of the faults, and {alarms:.1%} of ordinary days.", flush=True)
    covered = [its["covered"] for its in scores if "covered" in its]
    print(f"A root's interval holds its true part in {np.mean(covered):.1%} of {len(covered)}.")
    print(f"A first explanation takes {1000 * median(its['seconds'] for its in scores):.0f} ms.")
    deadline = Plan().deadline_ms
    for name, seconds in wide_table().items():
        print(f"20 causes, {name}: {1000 * seconds:.0f} ms, of {deadline:g}")
    if "--peer" in sys.argv:
        _beside_dowhy(seeds, [its["seconds"] for its in scores])


def _beside_dowhy(seeds: range, ours: list[float]) -> None:
    """Our times are of each model's first explanation, which also splits its history."""
    from benchmarks.root_cause_peer import QUICK, root_cause

    worlds = [fault_world(seed) for seed in seeds]
    quick = [root_cause(world, **QUICK) for world in worlds]
    right = np.mean([name == one.cause for (name, _), one in zip(quick, worlds, strict=True)])
    ratio = median(theirs / its for (_, theirs), its in zip(quick, ours, strict=True))
    print(
        f"DoWhy, with fewer samples: first in {right:.1%}, and {ratio:.0f}× our median time.",
        flush=True,
    )
    for world, its in zip(worlds[:TIMED_WORLDS], ours, strict=False):
        seconds = root_cause(world)[1]
        print(
            f"DoWhy's defaults: {seconds:.1f} s, {seconds / its:.0f}× ours",
            flush=True,
        )


if __name__ == "__main__":
    main(*(int(one) for one in sys.argv[1:] if one != "--peer"))
