"""A graph in float32 against itself in float64: on the table's rows, and on made-up ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from onnx import ModelProto

from cfaas.engine.export.preparing import Preparation
from cfaas.engine.export.refusals import unexportable
from cfaas.messages import say
from cfaas.schemas.exports import SelfCheck
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.export.graph import Graph, Value, evaluate
from cfaas_compute.export.portable import Slot

TOLERANCE = 0.001
NEGLIGIBLE = 0.01
"""Of an outcome's standard deviation. An error is measured against this, if a delta is smaller."""
PROBED_ROWS, CANDIDATES, CHECKS = 256, 128, 4

Feeds = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Converted:
    graph: Graph
    outputs: Mapping[str, Value]

    @cached_property
    def model(self) -> ModelProto:
        return self.graph.model(self.outputs)

    @cached_property
    def _precise(self) -> ModelProto:
        return self.graph.model(self.outputs, np.float64)

    def run(self, feeds: Feeds) -> tuple[Feeds, Feeds]:
        """In float64, and in float32."""
        rounded = {name: its.astype(np.float32) for name, its in feeds.items()}
        return evaluate(self._precise, feeds), evaluate(self.model, rounded)

    def blank(self, rows: int) -> Feeds:
        """No history, and random numbers for the noise."""
        found: Feeds = {its.name: np.zeros((rows, *its.shape[1:])) for its in self.graph.inputs}
        if "uniform" in found:
            found["uniform"] = (
                np.random.default_rng(0).integers(1, 256, found["uniform"].shape) / 256
            )
        return found

    def self_check(self, feeds: Feeds) -> SelfCheck:
        """On a few of the rows: ones that have an answer, on which rounding decides nothing."""
        feeds = {name: its.astype(np.float32).astype(float) for name, its in feeds.items()}
        precise, rounded = self.run(feeds)
        errors = [
            np.abs(its - rounded[name]) / (np.abs(its) + 1e-3) for name, its in precise.items()
        ]
        worst = np.max([its.reshape(len(its), -1).max(axis=1, initial=0) for its in errors], axis=0)
        is_idle = ~precise.get("delta", np.ones((len(worst), 1))).any(axis=1)
        faults = 2 * ~(worst < 10 * TOLERANCE) + is_idle
        # Alternate rows have records, and the check should have both kinds.
        halves = (
            side + 2 * np.argsort(faults[side::2], stable=True)[: CHECKS // 2] for side in (0, 1)
        )
        rows = np.concatenate(list(halves))
        tolerance = {}
        for name, its in precise.items():
            size, error = (np.nan_to_num(np.abs(a[rows])) for a in (its, its - rounded[name]))
            if name in ("delta", "draws"):  # A difference is rounded as its two sides are.
                level = np.nan_to_num(np.abs(precise["baseline"][rows]))
                size = size + 0.01 * level.reshape(*level.shape, *(1,) * (its.ndim - 2))
            tolerance[name] = float(f"{(TOLERANCE * size + 10 * error).max(initial=1e-6):.2g}")
        return SelfCheck(
            inputs={name: _listed(its[rows]) for name, its in feeds.items()},
            outputs={name: _listed(its[rows]) for name, its in precise.items()},
            tolerance=tolerance,
        )


def check_precision(prepared: Preparation, converted: Converted) -> None:
    """Each of some rows is given another's levers. Nothing of this goes into the file."""
    portable, history = prepared.portable, prepared.timeline.history
    rows = evenly(prepared.fitted.frame.rows, PROBED_ROWS)

    def cells(slots: list[Slot], at: Ints) -> list[Floats]:
        found = []
        for slot in slots:
            values = np.nan_to_num(history.values[slot.name][at])
            if len(slot.codes) or slot.other is not None:
                places = dict(zip(slot.codes.tolist(), range(len(slot.codes)), strict=True))
                values = np.array([places.get(code, -1.0) for code in values.tolist()])
            found.append(np.where(history.is_missing(slot.name)[at], np.nan, values))
        return found

    feeds, steps = converted.blank(len(rows)), [history.panel.step[rows]] * (portable.steps > 0)
    feeds["recorded"][:] = np.transpose([*steps, *cells(portable.recorded, rows)])
    for at, values in enumerate(cells(portable.levers, np.random.default_rng(0).permutation(rows))):
        feeds["changed"][:, at] = values
    precise, rounded = (its["delta"] for its in converted.run(feeds))
    for at, name in enumerate(portable.outcomes):
        answered = ~np.isnan(precise[:, at])
        size = np.abs(precise[answered, at]) + NEGLIGIBLE * np.nanstd(history.values[name])
        errors = np.abs(rounded[answered, at] - precise[answered, at])
        # A row that lies on a formula's threshold may fall on either side of it.
        errors = np.sort(np.nan_to_num(errors, nan=np.inf))[: len(errors) - len(errors) // 100]
        if errors.sum() > TOLERANCE * size.sum():
            cause = say(
                "Float32 has too few digits for its deltas. If it or a cause varies little about a"
                " large value, subtract that value in the table."
            )
            raise unexportable(name, cause)


def made_up(prepared: Preparation, converted: Converted) -> Feeds:
    """Round values from inside each range, at random. A step before has left its state."""
    portable, rng = prepared.portable, np.random.default_rng(0)

    def drawn(slot: Slot) -> Floats:
        if len(slot.codes) or slot.other is not None:
            return (
                rng.integers(len(slot.codes), size=CANDIDATES) * 1.0
                if len(slot.codes)
                else -np.ones(CANDIDATES)
            )
        low, high = prepared.withholder.ends(slot.name)
        digits = 2 - int(np.floor(np.log10(high - low or 1)))
        return (low + (high - low) * rng.uniform(0.2, 0.8, CANDIDATES)).round(digits)

    feeds = converted.blank(CANDIDATES)
    steps = rng.integers(max(portable.steps - 1, 1), size=CANDIDATES)
    for is_second in (0, 1):
        if "state" in feeds and is_second:
            feeds["state"] = converted.run(feeds)[0]["next_state"]
        columns = [steps + is_second] * (portable.steps > 0)
        for slot in portable.recorded:
            is_blank = (np.arange(CANDIDATES) % 2 == 1) & (slot.name in portable.model.nodes)
            columns.append(np.where(is_blank, np.nan, drawn(slot)))
        feeds["recorded"][:] = np.transpose(columns)
        for at, lever in enumerate(portable.levers):
            feeds["changed"][:, at] = drawn(lever)
        is_refused = np.isnan(converted.run(feeds)[0]["baseline"]).all(axis=1)
        feeds["changed"][is_refused] = np.nan
    return feeds


def _listed(array: Floats) -> object:
    """Nine digits give a float32 back exactly."""
    found = [None if np.isnan(value) else float(f"{value:.9g}") for value in array.ravel()]
    return np.array(found, object).reshape(array.shape).tolist()
