"""How often 95% intervals hold the truth: `python -m benchmarks.coverage [WORLDS]`."""

import sys
from typing import Any

import polars as pl

from benchmarks.asking import ask, fit
from benchmarks.worlds import KINDS, draw_world


def trial(seed: int, null: bool, most_rows: int = 10_000) -> dict[str, Any]:
    world = draw_world(seed, null, most_rows)
    found = ask(fit(world.spec, world.table), intervention={"x": world.change})
    assert found.interval is not None
    low, high = found.interval
    return {
        "kind": KINDS[seed % len(KINDS)].__name__,
        "rows": len(world.table),
        "holds": low <= world.truth <= high,
        "width": None if null else (high - low) / abs(world.truth),
        "claims": found.verdict in ("increase", "decrease"),
        "misses": (world.truth - (low + high) / 2) / (high - low) * 4,
    }


def main(worlds: int = 204) -> None:
    for null, column, title in ((False, "holds", "Intervals that hold the truth"),
                                (True, "claims", "False verdicts with no effect")):  # fmt: skip
        trials = pl.DataFrame([trial(seed, null) for seed in range(worlds)])
        figures = [pl.len(), pl.col(column).mean(), pl.col("width").median()]
        figures += [pl.col("misses").mean().alias("bias/se"), pl.col("misses").std().alias("sd/se")]
        print(title, trials.select(figures), sep="\n")
        print(trials.group_by("kind", maintain_order=True).agg(figures), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
