"""Random causal graphs with chains, lags and panels, each with one planted root cause."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from cfaas_compute.arrays import Floats

SIZE = 4
"""A fault moves the last outcome by this many of its standard deviations."""
LARGEST_SHOCK = 15
"""It is planted only where that takes at most this many of the variable's own, or else fewest."""
FIRST = date(2024, 1, 1)

Edges = dict[str, dict[tuple[str, int], float]]
"""For each outcome, the weight of each (parent, lag)."""


@dataclass(frozen=True)
class FaultWorld:
    spec: dict[str, Any]
    table: pl.DataFrame
    edges: Edges
    cause: str
    step: int
    """When the fault reaches the last outcome, at the first site."""
    part: float | None
    """What the cause's whole departure adds then. None where a curve leaves that to convention."""

    @property
    def outcome(self) -> str:
        return list(self.edges)[-1]

    def question(self, step: int) -> dict[str, Any]:
        day = str(FIRST + timedelta(step))
        where = {"where": {"site": "s0"}} if "entity" in self.spec else {}
        return {"outcome": self.outcome, "window": {"start": day, "end": day}, **where}


def fault_world(seed: int) -> FaultWorld:
    """A third are panels, half have a lagged edge, and half end in a curved mechanism."""
    rng = np.random.default_rng(seed)
    sites, steps = (4, 100) if seed % 3 == 0 else (1, 240)
    edges = _graph(rng, int(rng.integers(5, 31)), lagged=seed % 2 == 0)
    names = sorted({*edges, *(parent for its in edges.values() for parent, _ in its)})
    noise = {name: rng.normal(0, 1, (steps, sites)) for name in names}
    levels = {name: rng.normal(0, 2, sites) for name in names}
    outcome, step = list(edges)[-1], int(rng.integers(steps // 2, steps))

    def run(noise: dict[str, Floats]) -> dict[str, Floats]:
        values = {name: noise[name] + levels[name] for name in names}
        for name, its in edges.items():
            moved = (w * np.roll(values[parent], lag, 0) for (parent, lag), w in its.items())
            values[name] = values[name] + sum(moved)
        return values

    def shocked(name: str, at: int, size: float) -> dict[str, Floats]:
        shock = np.zeros((steps, sites))
        shock[at, 0] = size
        return run(noise | {name: noise[name] + shock})

    calm = run(noise)
    spread = calm[outcome][:, 0].std()
    responses = {name: (shocked(name, 0, 1)[outcome] - calm[outcome])[:, 0] for name in names}
    peaks = {name: np.abs(its).max() for name, its in responses.items()}
    least = min(SIZE * spread / LARGEST_SHOCK, max(peaks.values()))
    able = [name for name in names if peaks[name] >= least]
    # Roots far outnumber outcomes, whose own faults would otherwise be rare.
    own = [name for name in able if name in edges]
    cause = str(rng.choice(own if own and rng.random() < 0.4 else able))
    delay = int(np.abs(responses[cause]).argmax())
    values = shocked(cause, step - delay, rng.choice([-1, 1]) * SIZE * spread / peaks[cause])
    still = run(noise | {cause: np.zeros((steps, sites))})
    part: float | None = float((values[outcome] - still[outcome])[step, 0])
    if seed % 4 < 2:
        values[outcome], part = 100 * np.exp(0.1 * values[outcome] / spread), None
    columns = {
        "day": np.repeat([FIRST + timedelta(at) for at in range(steps)], sites).tolist(),
        "site": [f"s{site}" for site in range(sites)] * steps,
    }
    table = pl.DataFrame(columns | {name: values[name].ravel() for name in names})
    return FaultWorld(_spec(edges, names, sites), table, edges, cause, step, part)


def _graph(rng: np.random.Generator, variables: int, lagged: bool) -> Edges:
    """A chain of two to four outcomes, with short cuts. Each root feeds one or two of them."""
    outcomes = [f"y{at}" for at in range(int(rng.integers(2, min(5, variables - 1))))]
    links = [(outcomes[at - 1], name) for at, name in enumerate(outcomes) if at]
    links += [(outcomes[0], name) for name in outcomes[2:] if rng.random() < 0.3]
    for at in range(variables - len(outcomes)):
        fed = {outcomes[at % len(outcomes)], *rng.choice(outcomes, int(rng.random() < 0.2))}
        links += [(f"x{at}", str(name)) for name in sorted(fed)]
    late = int(rng.integers(min(len(links), 5))) if lagged else -1
    edges: Edges = {name: {} for name in outcomes}
    for at, (parent, name) in enumerate(links):
        lag = int(rng.integers(1, 4)) if at == late else 0
        edges[name][parent, lag] = float(rng.choice([-1, 1]) * rng.uniform(0.5, 1.5))
    return edges


def _spec(edges: Edges, names: list[str], sites: int) -> dict[str, Any]:
    variables: dict[str, Any] = {name: {"role": "condition"} for name in names}
    for name, its in edges.items():
        lags = {name: 0} | dict(its.keys())
        parents = [one for one, _ in its] + ["site"] * (sites > 1)
        variables[name] = {"role": "outcome", "parents": parents, "lags": lags}
    return {"time": "day", "variables": variables} | ({"entity": "site"} if sites > 1 else {})
