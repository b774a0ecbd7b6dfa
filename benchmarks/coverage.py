"""How often 95% intervals hold the truth, in small seeded worlds of every kind.

    python -m benchmarks.coverage [WORLDS [FIRST_SEED [KIND …]]]

In every fifth world the lever does nothing. Three kinds get three times the worlds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import polars as pl

from benchmarks import traps, worlds
from benchmarks.asking import ask, fit

PLAIN = "confounded treated saturating lagged persistent panel low_noise"
TRAPS = (
    "many_levels number_codes label_confounds many_offers own_slopes two_waves peak_hours"
    " blank_confounder pull_forward carry_over staggered switch_off between_only churn order_log"
    " bent_lever"
)
KINDS = {name: getattr(worlds, name) for name in PLAIN.split()}
KINDS |= {name: getattr(traps, name) for name in TRAPS.split()}
TRIPLED = ("treated", "panel", "low_noise")


def draw_world(kind: str, seed: int, most_rows: int = 1000) -> worlds.World:
    """Rows are log-uniform from 150."""
    rng = np.random.default_rng([seed, *kind.encode()])
    rows = int(150 * (most_rows / 150) ** rng.random())
    world: worlds.World = KINDS[kind](rng, rows, rng.uniform(0.5, 1.5) if seed % 5 else 0.0)
    return world


def trial(kind: str, seed: int) -> dict[str, Any]:
    world = draw_world(kind, seed)
    found = ask(fit(world.spec, world.table), intervention={"x": world.change}, **world.asked)
    assert found.interval is not None and found.delta is not None
    (low, high), truth = found.interval, world.truth
    claims = found.verdict in ("increase", "decrease")
    return {
        "kind": kind,
        "holds": low <= truth <= high,
        "wrong sign": claims and found.delta * truth < 0,
        "false claim": None if truth else claims,
        "cannot tell": not claims if truth else None,
        "width": (high - low) / abs(truth) if truth else None,
        "error / se": (found.delta - truth) / (high - low) * 4,
    }


def main(count: int = 100, first: int = 0, *kinds: str) -> None:
    runs = [
        (kind, first + seed)
        for kind in kinds or KINDS
        for seed in range(count * (3 if kind in TRIPLED else 1))
    ]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        trials = pl.DataFrame(
            list(pool.map(trial, *zip(*runs, strict=True))), infer_schema_length=None
        )
    shares = pl.col("holds", "wrong sign", "false claim", "cannot tell", "error / se").mean()
    figures = [pl.len(), shares, pl.col("width").median(), pl.col("error / se").std().alias("sd")]
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3):
        print(trials.group_by("kind", maintain_order=True).agg(figures), trials.select(figures))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])  # type: ignore[arg-type]
