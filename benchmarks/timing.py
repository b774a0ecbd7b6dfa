"""Clocks for the benchmarks."""

import gc
from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    start = perf_counter()
    return work(*arguments, **options), perf_counter() - start


def medians(
    kinds: Mapping[str, Callable[[], object]], rounds: int = 9, seconds: float = 0.05
) -> dict[str, float]:
    """Each kind's median time. Kinds take turns, so all meet the same load on the machine."""
    taken: dict[str, list[float]] = {name: [] for name in kinds}
    for work in kinds.values():
        work()
    gc.freeze()  # As a replica does once it has started.
    for _ in range(rounds):
        for name, work in kinds.items():
            end = perf_counter() + seconds
            while perf_counter() < end:
                taken[name].append(timed(work)[1])
    return {name: median(times) for name, times in taken.items()}
