"""Effects by row, policies and price lists: `python -m benchmarks.targeting PEERS [PART …]`.

PEERS is the file that `benchmarks.uplift_peer` wrote on the same machine.
"""

import json
import sys
import time
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from benchmarks import uplift_tasks
from benchmarks.asking import fit, search
from cfaas import engine
from cfaas.engine import targeting
from cfaas.examples import shelf
from cfaas.schemas.searches import Optimization
from cfaas.schemas.targeting import Effects, Policy

WORLDS = 120


def effects(fitted: engine.Fitted, table: pl.DataFrame | None = None, **fields: Any) -> Any:
    asked = Effects(business_context="here", **fields)
    plan = targeting.EffectsPlan.read(asked, partial(engine.resolve, fitted), table)
    keys, figures, _ = targeting.score(plan, bool)
    return keys.hstack(figures)


def policy(fitted: engine.Fitted, **fields: Any) -> Any:
    asked = Policy(business_context="here", **fields)
    return targeting.find_policy(
        targeting.PolicyPlan.read(asked, partial(engine.resolve, fitted)), bool
    )


def acic(peers: Any) -> None:
    found = []
    for task in uplift_tasks.acic():
        ours = effects(fit(task.spec, task.table), intervention={"z": 1}, versus={"z": 0})
        each = ours["delta"].to_numpy(), *(peers[f"{task.name} {n}"] for n in ("forest", "trees"))
        covered = np.mean(
            (ours["delta_low"].to_numpy() <= task.truth)
            & (task.truth <= ours["delta_high"].to_numpy())
        )
        found.append([*(np.sqrt(np.mean((its - task.truth) ** 2)) for its in each), covered])
        print(task.name, np.round(found[-1], 2), flush=True)
    print("PEHE of ours, the forest and the trees; rows covered:", np.mean(found, axis=0).round(2))


def qini_parts(scores: Any, gains: Any) -> Any:
    """[rows]. Their mean is the area between the Qini curve and its chord."""
    return (pl.Series(scores).rank().to_numpy() / len(scores) - 0.5) * (gains - gains.mean())


def campaigns(peers: Any) -> None:
    for task in uplift_tasks.campaigns():
        ours, (control, *others) = np.zeros((len(task.options), task.table.height)), task.options
        for half in task.halves:
            fitted = fit(task.spec, task.table.filter(half))
            for at, option in enumerate(others, 1):
                asked = {"intervention": {task.lever: option}, "versus": {task.lever: control}}
                score = partial(effects, fitted, outcome=task.outcome, **asked)
                ours[at, ~half] = score(task.table.filter(~half)[task.conditions])["delta"]
        for at, option in enumerate(others, 1):
            gains = np.subtract(*peers[f"{task.name} judged"][[at, 0]])
            mine, theirs = (
                qini_parts(its[at], gains) for its in (ours, peers[f"{task.name} forest"])
            )
            error = (mine - theirs).std() / np.sqrt(len(gains))
            print(
                f"Qini, {task.name} {option}: ours {mine.mean():.4f},"
                f" forest {theirs.mean():.4f}, paired error {error:.4f}",
                flush=True,
            )
        if task.name == "targeting":
            many, started = task.table[task.conditions][task.million], time.process_time()
            score(many)
            seconds, peer = time.process_time() - started, float(peers["seconds"])
            print(f"A million rows: {seconds:.2f} s with intervals, forest {peer:.1f} s")


def alike(_: Any) -> None:
    """Every row gains the same. Half of the worlds are confounded, and a third have a capacity."""
    roles = dict.fromkeys("abcde", "condition") | {"z": "lever", "y": "outcome"}
    spec, claims, varied = {"variables": {n: {"role": its} for n, its in roles.items()}}, 0, 0
    for seed in range(WORLDS):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(5, 1500))
        z = rng.random(1500) < 1 / (1 + np.exp(-0.7 * x[0] * (seed % 2)))
        y = (
            x[0]
            + np.abs(x[1])
            + (x[2] > 0)
            + z * [0, 0.1, 0.5, 0.5][seed // 6 % 4]
            + rng.normal(size=1500)
        )
        fitted = fit(spec, pl.DataFrame(dict(zip("abcde", x, strict=True)) | {"z": z * 1, "y": y}))
        claims += policy(fitted, lever="z", capacity=None if seed % 3 else 400).gain.sure
        varied += any(check.get("by") for check in fitted.checks)
    print(
        f"Of {WORLDS} worlds, a sure gain is claimed in {claims}, and a varying effect in {varied}."
    )


def prices(_: Any) -> None:
    spec = json.loads((files(shelf) / "spec.json").read_text())
    for products, weeks in ((200, 52), (1000, 26)):
        table, (cost, elasticity, _) = shelf.generate(0, products, weeks), shelf.demand(products)
        fitted, started = fit(spec, table), time.process_time()
        found = search(fitted, Optimization, levers=["price"], goal="max", per=["product"])
        seconds, past = time.process_time() - started, table["price"].to_numpy().reshape(weeks, -1)
        ours = np.array([one["settings"]["price"] for one in found["plan"]])
        was, now, best = (
            ((its - cost) * shelf.expected_units(its)).sum(axis=-1).mean()
            for its in (past, ours, cost * elasticity / (1 + elasticity))
        )
        print(
            f"{products} prices: {(now - was) / (best - was):.1%} of the gain,"
            f" {found['status']}, {seconds:.1f} s",
            flush=True,
        )


def levels(_: Any) -> None:
    rng = np.random.default_rng(0)
    worth, design = rng.normal(size=1000), rng.permutation(np.arange(10_000) % 1000)
    columns = {
        "design": np.char.add("d", design.astype(str)),
        "y": worth[design] + rng.normal(0, 0.3, 10_000),
    }
    fitted = fit(
        {"variables": {"design": {"role": "lever"}, "y": {"role": "outcome"}}},
        pl.DataFrame(columns),
    )
    engine.warm(fitted, searches=True)
    started = time.process_time()
    best = search(fitted, Optimization, levers=["design"], goal="max")["settings"]["design"]
    share = (worth[int(best[1:])] - worth.mean()) / (worth.max() - worth.mean())
    print(f"1,000 levels: {share:.0%} of the gain in {time.process_time() - started:.1f} s")


if __name__ == "__main__":
    parts = {its.__name__: its for its in (acic, campaigns, alike, prices, levels)}
    for name in sys.argv[2:] or parts:
        parts[name](np.load(sys.argv[1]))
