"""Three years of weekly uploads, under three policies of memory.

    python -m benchmarks.governance [SEED …]

Each policy has its own fits, with the same detector. Keep-everything and keep-the-last-N hold each
event as it was first seen, and forecast with it in full.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import count
from typing import Any

import numpy as np
import polars as pl

from benchmarks.asking import read
from cfaas import engine
from cfaas.engine.fit.events.joint import NoMemory
from cfaas.engine.ports import Event, Locate
from cfaas.memory.admission import MemoryEventSource
from cfaas.memory.anchor import Anchor, Meanings
from cfaas.memory.editing import declare
from cfaas.memory.reconcile import FitResult, reconcile
from cfaas.memory.retrieval import Memory
from cfaas.memory.tombstones import Tombstones
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.answer import Finding
from cfaas.schemas.question import Question
from cfaas.schemas.spec import Spec
from cfaas.usecases.questions import answer_here

FIRST_DAYS, UPLOADS, CAPACITY, GRACE_DAYS, NOISE = 182, 156, 15, 28, 3.0
SEEDS = [40, 41, 42]
SLACK_DAYS = 2
"""How far off a detected date may be."""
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


@dataclass(frozen=True)
class Held:
    """An event that a policy has known, and its part in the latest forecast."""

    event: Event
    active: bool
    contribution: float | None


class Governed:
    def __init__(self) -> None:
        self.spec = Spec.model_validate(SPEC | {"memory": {"capacity": CAPACITY}})
        self._anchors: dict[str, Anchor] = {}
        self._ids, self._tombstones = (f"anc_{number:06}" for number in count()), Tombstones("", [])

    def upload(self, history: pl.DataFrame, told: list[Anchor]) -> tuple[Finding, list[Held]]:
        spec, anchors = self.spec, self._anchors
        anchors |= {anchor.id: Meanings(spec).stamped(anchor) for anchor in told}
        known = list(anchors.values())
        source = MemoryEventSource.of(known, self._tombstones, spec, history, self._ids.__next__)
        fitted = engine.fit_model(spec, history, memory=source)
        fit = FitResult.of(fitted)
        anchors |= {
            anchor.id: anchor for anchor in reconcile(known, fit, spec, self._tombstones, {})
        }
        memory = Memory(0, list(anchors.values()), spec, fit)
        found = answer_here(fitted, memory, FORECAST)
        parts = {cited["id"]: cited["contribution"] for cited in found.anchors}
        live = (anchor for anchor in anchors.values() if anchor.state != "superseded")
        return found, [Held(one.claim, one.state == "active", parts.get(one.id)) for one in live]


class Hoarding(NoMemory):
    """Keeps the `limit` latest events, or all. It is its own fits' `EventSource`."""

    def __init__(self, limit: int | None) -> None:
        self.spec, self._limit = Spec.model_validate(IN_FULL), limit
        self._seen: list[Event] = []

    @property
    def kept(self) -> list[Event]:
        return sorted(self._seen, key=lambda event: event.start, reverse=True)[: self._limit]

    @property
    def declared(self) -> list[Event]:
        return [event for event in self.kept if not event.detection]

    def admit(self, detections: Sequence[Event], locate: Locate) -> list[Event]:
        known = [locate(event).first for event in self._seen]
        for event in detections:
            if all(abs(locate(event).first - first) > SLACK_DAYS for first in known):
                self._seen.append(event.model_copy(update={"id": f"seen {len(self._seen)}"}))
        return self.kept

    def upload(self, history: pl.DataFrame, told: list[Anchor]) -> tuple[Finding, list[Held]]:
        self._seen += [anchor.claim for anchor in told]
        fitted = engine.fit_model(self.spec, history, memory=self)
        plan, ids = engine.resolve(fitted, FORECAST), [one.event.id for one in fitted.events]
        parts = dict(zip(ids, engine.contributions(fitted, plan, np.arange(len(ids))), strict=True))
        found = engine.approximate(fitted, plan) or engine.roll_out(fitted, plan)
        return found, [Held(one, one.id in parts, parts.get(one.id)) for one in self._seen]


def simulate(policy: Governed | Hoarding, seed: int, uploads: int) -> Counter[str]:
    rng, days = np.random.default_rng(seed), FIRST_DAYS + 7 * uploads + 7
    truths, steps = happenings(rng, days), np.arange(days)
    sales = 200 + 8 * np.sin(2 * np.pi * steps / 7) + NOISE * rng.normal(size=days)
    sales += sum(one.size * ((one.start <= steps) & (steps < one.stop)) for one in truths)
    _, table = read(SPEC, pl.DataFrame({"day": map(day, steps), "sales": sales}))
    untold, tally = [one for one in truths if one.declared], Counter[str]()
    for now in range(FIRST_DAYS, days - 7, 7):
        due = [{"start": day(one.start), **one.declared} for one in untold if one.start < now + 7]
        untold = [one for one in untold if one.start >= now + 7]
        told = [declare(Declaration(**said), said["name"], "benchmark") for said in due]
        found, held = policy.upload(table.head(now), told)
        predicted = np.array([group.baseline for group in found.groups])
        tally["error"] += np.abs(predicted - sales[now : now + 7]).mean() / uploads
        tally["active"] = max(tally["active"], sum(one.active for one in held))
        for one in held:
            if (source := _source(one.event, truths)) and source.size:
                grace = 0 if "end" in (source.declared or {}) else GRACE_DAYS
                tally["expired"] += bool(one.contribution) and now >= source.stop + grace
                tally["needed"] += source.stop > now
                tally["lost"] += source.stop > now and not one.active
    return tally


def _source(event: Event, truths: list[Happening]) -> Happening | None:
    """The true event that a remembered one stands for."""
    if not event.detection:
        return next(one for one in truths if (one.declared or {}).get("name") == event.id)
    lasting = event.shape in ("shift", "ramp")
    for off in sorted(range(-SLACK_DAYS, SLACK_DAYS + 1), key=abs):
        for one in truths:
            if day(one.start + off) == str(event.start) and (one.stop - one.start > 7) == lasting:
                return one
    return None


def main(seeds: list[int]) -> None:
    print("| Seed | Policy | Error | Expired | Archived | Most active |")
    for seed in seeds:
        rivals = {"Keep everything": Hoarding(None), f"Keep {CAPACITY}": Hoarding(CAPACITY)}
        for name, policy in {"cfaas": Governed(), **rivals}.items():
            tally = simulate(policy, seed, UPLOADS)
            uses = f"{tally['expired']} | {tally['lost']} of {tally['needed']}"
            print(f"| {seed} | {name} | {tally['error']:.3f} | {uses} | {tally['active']} |")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or SEEDS)
