"""Train the gate that ships, on replays of public and simulated series.

    python -m benchmarks.train_gate SERIES.npz REPLAYS.pickle

`benchmarks/gate_series.py` writes the series. The replays are made if their file is not there.
A first gate is checked on a third of the training series, and the shipped one learns from them all.
"""

import pickle
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.simulated_series import COURSES, eventful_panel, quiet_series
from cfaas_compute.gate import Gate, run_replays, static_relevance
from cfaas_compute.gate.network import SHIPPED
from cfaas_compute.gate.replays import Replays
from cfaas_compute.gate.training import train_gate
from cfaas_compute.timeseries.recurring import Cycles

WEEKS = 365.25 / 7
PERIODS = {"M": (12.0,), "Q": (4.0,), "W": (WEEKS,), "D": (7.0,), "H": (24.0, 168.0), "N": ()}
FEWEST, MOST, PANELS = 16, 64, 40


def cycles_of(step: str) -> Cycles:
    return Cycles(PERIODS[step], PERIODS[step][0] if step in "MQW" else None, np.zeros((0, 0)))


def replayed(path: Path) -> Iterator[tuple[str, Replays | None]]:
    for name, values in np.load(path).items():
        part, step, _ = name.split("/")
        if part == "train":
            count = int(np.clip(len(values) // 6, FEWEST, MOST))
            yield name, run_replays(values[:, None], cycles_of(step), count)
    rng = np.random.default_rng(0)
    for at in range(PANELS):
        panel = 100 + eventful_panel(300, 8, rng) * rng.choice([-1, 1])
        panel += rng.choice([0, 0.5, 1]) * quiet_series(COURSES[at % len(COURSES)], 300, 8, rng)
        yield f"sim/D/{at}", run_replays(panel, cycles_of("D"), MOST)


def check(gate: Gate, each: list[Replays]) -> None:
    choices = {
        "every event": lambda features: np.ones(features.shape[:-1]),
        "static weights": static_relevance,
        "the gate": gate.relevance,
    }
    for name, weigh in choices.items():
        ratios = [its.errors(weigh(its.features)).mean() for its in each]
        print(f"{name}: {np.exp(np.log(ratios).mean()):.3f}, and at worst {max(ratios):.2f}")


def main(series: Path, kept: Path) -> None:
    if not kept.exists():
        kept.write_bytes(pickle.dumps({name: its for name, its in replayed(series) if its}))
    found: dict[str, Replays] = pickle.loads(kept.read_bytes())
    held = {name for name in found if zlib.crc32(name.encode()) % 3 == 0}
    print(f"{sum(len(its.origins) for its in found.values()):,} replays of {len(found):,} series")
    first = train_gate([its for name, its in found.items() if name not in held])
    check(first, [found[name] for name in held if name.startswith("train")])
    SHIPPED.write_text(train_gate(list(found.values())).to_json() + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
