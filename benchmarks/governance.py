"""Three years of weekly uploads, under three policies of memory: `python -m benchmarks.governance`.

All three read one fit for each upload, so they differ only in which anchors a forecast uses.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from benchmarks.asking import read
from cfaas import engine
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.editing import declare
from cfaas.memory.recall import Memory
from cfaas.memory.settling import Fit, settle
from cfaas.memory.tombstones import Graveyard
from cfaas.memory.writing import Briefing
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.question import Question
from cfaas.schemas.spec import Spec
from cfaas.usecases.questions import answer_here

FIRST_DAYS, CAPACITY, GRACE_DAYS, NOISE = 182, 15, 28, 3.0
SPEC: dict[str, Any] = {"time": "day", "variables": {"sales": {"role": "outcome"}}}
IN_FULL = SPEC | {"memory": {"min_confidence": 0, "rules": [{"weight": 100}]}}
FORECAST = Question(business_context="here", horizon=7, every="1d")


def day(number: int) -> str:
    return str(date(2022, 1, 3) + timedelta(int(number)))


@dataclass(frozen=True)
class Happening:
    """What truly happened from `start` until `stop`, and what was declared of it, if anything."""

    start: int
    stop: int
    size: float
    declared: dict[str, Any] | None = None


def happenings(rng: np.random.Generator, days: int) -> list[Happening]:
    found = []
    for start in range(30, days, 42):
        told = {"name": f"promotion {start}", "type": "promotion", "end": day(start + 2)}
        found.append(Happening(start, start + 3, rng.normal(25, 3), told | {"shape": "spike"}))
    for start in rng.choice(days, days // 35, replace=False):
        found.append(Happening(start, start + 1, rng.choice([-1, 1]) * rng.uniform(18, 40)))
    for number, start in enumerate(range(215, days - 100, 131)):
        stop, told = start + rng.integers(50, 90), {"name": f"change {start}", "shape": "shift"}
        declared = [None, told, told | {"end": day(stop - 1)}][number % 3]
        found.append(Happening(start, stop, (-1) ** number * rng.uniform(15, 25), declared))
    for start in range(250, days, 190):
        found.append(Happening(start, start, 0, {"name": f"rumour {start}", "shape": "shift"}))
    return found


def memories(anchors: list[Anchor], spec: Spec, fit: Fit) -> dict[str, Memory]:
    in_full = Spec.model_validate(IN_FULL)
    every = [a.changed(state="active") for a in anchors if a.state != "superseded"]
    latest = sorted(every, key=lambda anchor: str(anchor.start))[-CAPACITY:]
    return {
        "cfaas": Memory(0, anchors, spec, fit),
        "Keep everything": Memory(0, every, in_full, fit),
        f"Keep the last {CAPACITY}": Memory(0, latest, in_full, fit),
    }


def simulate(seed: int, uploads: int) -> dict[str, Counter[str]]:
    rng, days = np.random.default_rng(seed), FIRST_DAYS + 7 * uploads + 7
    truths, steps = happenings(rng, days), np.arange(days)
    sales = 200 + 8 * np.sin(2 * np.pi * steps / 7) + NOISE * rng.normal(size=days)
    sales += sum(one.size * ((one.start <= steps) & (steps < one.stop)) for one in truths)
    rows = pl.DataFrame({"day": map(day, steps), "sales": sales})
    spec, table = read(SPEC | {"memory": {"capacity": CAPACITY}}, rows)
    ids, graveyard = (f"anc_{number:06}" for number in count()), Graveyard("", [])
    anchors: dict[str, Anchor] = {}
    untold = [one for one in truths if one.declared]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for now in range(FIRST_DAYS, days - 7, 7):
        for one in [one for one in untold if one.start < now + 7]:
            untold.remove(one)
            told = Declaration.model_validate({"start": day(one.start), **(one.declared or {})})
            anchor = Meanings(spec).stamped(declare(told, next(ids), "benchmark"))
            anchors[anchor.id] = anchor
        known, history = list(anchors.values()), table.head(now)
        briefing = Briefing.of(known, graveyard, spec, history, ids.__next__)
        fitted = engine.fit_model(spec, history, memory=briefing)
        fit = Fit.of(fitted)
        anchors |= {anchor.id: anchor for anchor in settle(known, fit, spec, graveyard, {})}
        sources = {key: _source(anchor, truths) for key, anchor in anchors.items()}
        for policy, memory in memories(list(anchors.values()), spec, fit).items():
            found, tally = answer_here(fitted, memory, FORECAST), tallies[policy]
            predicted = np.array([group.baseline for group in found.groups])
            tally["error"] += np.abs(predicted - sales[now : now + 7]).mean() / uploads
            for cited in found.anchors:
                if (source := sources[cited["id"]]) and source.size and cited["contribution"]:
                    grace = 0 if "end" in (source.declared or {}) else GRACE_DAYS
                    tally["expired"] += now >= source.stop + grace
            active = {anchor.id for anchor in memory.anchors if anchor.state == "active"}
            for key, source in sources.items():
                in_force = source and source.size and source.stop > now
                if in_force and anchors[key].state != "superseded":
                    tally["needed"] += 1
                    tally["lost"] += key not in active
            tally["active"] = max(tally["active"], len(active))
    return tallies


def _source(anchor: Anchor, truths: list[Happening]) -> Happening | None:
    """The true event that an anchor stands for. A detected date may be two days off."""
    if anchor.origin == "declared":
        return next(one for one in truths if (one.declared or {}).get("name") == anchor.name)
    near = [one for one in truths if day(one.start - 2) <= str(anchor.start) <= day(one.start + 2)]
    lasting = anchor.shape in ("shift", "ramp")
    return next((one for one in near if (one.stop - one.start > 7) == lasting), None)


def main(seed: int = 0, uploads: int = 156) -> None:
    print("| Policy | Error | Expired anchors used | Needed ones archived | Most active |")
    for policy, tally in simulate(seed, uploads).items():
        lost = f"{tally['lost']} of {tally['needed']}"
        print(
            f"| {policy} | {tally['error']:.2f} | {tally['expired']} | {lost} | {tally['active']} |"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
