"""Reading a large table, as a multiple of Polars' bare `read_csv` on the clean file.

    python benchmarks/tables.py [ROWS]

Each read has its own process, so that its peak memory is its own. It needs Linux.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from cfaas.schemas.spec import Spec
from cfaas.tables import read_table

STORES = 500
MEASURES = ["price", "rival_price", "cost", "temperature", "footfall", "sales"]
SPEC = Spec.model_validate(
    {
        "time": "day",
        "entity": "store",
        "variables": {name: {"role": "condition"} for name in ["promotion", *MEASURES]}
        | {"sales": {"role": "outcome"}},
    }
)


def write_files(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    row = pl.int_range(rows)
    table = pl.select(
        day=(row // STORES + 18_000).cast(pl.Date),
        store=pl.format("Store {}", row % STORES),
        promotion=pl.Series(["none", "flyer", "end_cap"]).gather(rng.integers(3, size=rows)),
        **{name: pl.Series(rng.gamma(4, 20, rows).round(2)) for name in MEASURES},
    )
    table.write_csv(folder / "clean")
    table.write_csv(folder / "german", separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    table.write_parquet(folder / "parquet")


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def measure(path: Path, bare: bool) -> tuple[float, float, float]:
    """Seconds on the clock and on the processor, and the megabytes added at the peak."""
    data = path.read_bytes()
    before, start, work = megabytes("VmRSS"), time.perf_counter(), time.process_time()
    if bare:
        pl.read_csv(data, try_parse_dates=True)
    else:
        read_table(data, SPEC)
    return time.perf_counter() - start, time.process_time() - work, megabytes("VmHWM") - before


def main(rows: int) -> None:
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as name, context.Pool(1, maxtasksperchild=1) as pool:
        folder = Path(name)
        write_files(folder, rows)
        bare = pool.apply(measure, (folder / "clean", True))
        print(f"{rows:,} rows, {(folder / 'clean').stat().st_size / 2**20:.0f} MB as CSV")
        print(f"{'bare Polars':12} {bare[0]:5.2f} s, {bare[1]:5.2f} s CPU {'':8} {bare[2]:5.0f} MB")
        for form in "clean", "german", "parquet":
            wall, work, memory = pool.apply(measure, (folder / form, False))
            print(
                f"{form:12} {wall:5.2f} s, {work:5.2f} s CPU ({work / bare[1]:4.1f}×) "
                f" {memory:5.0f} MB ({memory / bare[2]:.1f}×)"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
