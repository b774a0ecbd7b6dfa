"""Forecast errors at rolling origins, beside the seasonal naive forecast's and the peers'.

python -m benchmarks.forecasts [FILE.npz]

The file comes from `benchmarks.forecast_peers`. Every origin has a fit of its own.
"""

import sys
from collections import defaultdict
from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from benchmarks.asking import read
from benchmarks.forecast_tasks import M3_HORIZON, Task, tasks
from cfaas.engine.fit.events.joint import Joint, NoMemory, fit_jointly
from cfaas.engine.fit.events.recording import record
from cfaas.engine.fit.forecasting import add_future
from cfaas.engine.fit.learner import Learner
from cfaas.engine.frame import read_frame
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Floats

PEERS = ("AutoETS", "MSTL", "AutoTheta", "Chronos-2")


def learn(spec: Spec, table: pl.DataFrame) -> Joint:
    """A fit without its Jacobians, which no baseline reads."""
    return fit_jointly(lambda: Learner(*read_frame(spec, table)), NoMemory(), lambda *_: None)


def forecast(spec: Spec, table: pl.DataFrame, outcome: str, horizon: int) -> tuple[Floats, float]:
    """[lead, entity] in the order of the spec's entity columns, and half the total's interval."""
    joint = learn(spec, table)
    factual, made = add_future(joint.learner, record(joint, None, None))
    assert made is not None
    past, count = joint.learner.frame.rows, len(joint.learner.frame.continuing)
    ahead = factual.values[outcome][past : past + horizon * count]
    half = made.errors[outcome].half_width(*np.divmod(np.arange(len(ahead)), count), ahead.sum(), 0)
    keys = [factual.values[name][past : past + count] for name in reversed(spec.entities)]
    return ahead.reshape(horizon, count)[:, np.lexsort([np.arange(count), *keys])], half


def score(name: str, task: Task, peers: Mapping[str, Floats]) -> tuple[dict[str, float], Floats]:
    """Our error as a share of each other's, and whether each origin's interval held."""
    spec, table = read(task.spec, task.table)
    table, actual = table.sort(str(spec.time_column))[spec.table_columns], task.actual()
    each = [
        forecast(spec, table[: at * task.entities], task.outcome, task.horizon)
        for at in task.origins
    ]
    ours, halves = (np.array(part) for part in zip(*each, strict=True))
    others = {"seasonal naive": task.seasonal_naive()}
    others |= {peer: peers[f"{name}/{peer}"] for peer in PEERS if f"{name}/{peer}" in peers}
    error = np.abs(ours - actual).mean()
    ratios = {peer: float(error / np.abs(its - actual).mean()) for peer, its in others.items()}
    return ratios, np.abs((ours - actual).sum(axis=(1, 2))) <= halves


def score_m3(peers: Mapping[str, Floats]) -> None:
    spec = {"time": "month", "variables": {"y": {"role": "outcome"}}}
    ratios, held = defaultdict(list), []
    for key in (key.removesuffix("values") for key in peers if key.endswith("values")):
        history, actual = np.split(peers[f"{key}values"], [-M3_HORIZON])
        months = pl.date_range(date(1980, 1, 1), date(2000, 1, 1), "1mo", eager=True)
        table = pl.DataFrame({"month": months[: len(history)], "y": history})
        ours, half = forecast(*read(spec, table), "y", M3_HORIZON)
        held.append(abs(ours.sum() - actual.sum()) <= half)
        for peer in ("AutoETS", "AutoTheta"):
            errors = np.abs([ours[:, 0], peers[key + peer]] - actual).mean(axis=1)
            ratios[peer].append(errors[0] / errors[1])
    show(f"M3, {len(held)} series", ratios, np.array(held))


def show(name: str, ratios: Mapping[str, list[float] | float], held: Floats) -> None:
    shares = (f"{np.exp(np.log(its).mean()):.3f} of {peer}" for peer, its in ratios.items())
    print(f"{name:16}", ", ".join(shares), f"| totals held: {held.mean():.1%}", flush=True)


def main() -> None:
    peers = dict(np.load(sys.argv[1])) if sys.argv[1:] else {}
    every, held = defaultdict(list), []
    for name, task in tasks().items():
        ratios, its = score(name, task, peers)
        show(name, ratios, its)
        held += list(its)
        for peer, ratio in ratios.items():
            every[peer].append(ratio)
    show("geometric mean", every, np.array(held))
    if peers:
        score_m3(peers)


if __name__ == "__main__":
    main()
