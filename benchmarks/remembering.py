"""Fit and ask with a memory in this process, as the service does behind its routes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks.asking import read
from cfaas import engine
from cfaas.memory.anchor import Anchor
from cfaas.memory.offline import fit_remembering
from cfaas.memory.reconcile import FitResult
from cfaas.memory.retrieval import Memory
from cfaas.schemas.anchors import Declaration
from cfaas.schemas.answer import Finding
from cfaas.schemas.parsing import validate
from cfaas.schemas.question import Question
from cfaas.usecases.citing import cite
from cfaas_compute.arrays import Floats

CITED = 50
FIRST_DAY = "2000-01-03"
NO_MEMORY = {"rules": [{"drop": True}]}


@dataclass(frozen=True)
class Context:
    fitted: engine.Fitted
    memory: Memory

    @classmethod
    def fit(
        cls,
        spec: dict[str, Any],
        table: pl.DataFrame | bytes,
        anchors: Sequence[dict[str, Any]] = (),
    ) -> "Context":
        declared = [validate(Declaration, anchor) for anchor in anchors]
        return cls(*fit_remembering(*read(spec, table), declared))

    @classmethod
    def of(
        cls,
        values: Floats,
        step: str | None = None,
        anchors: Sequence[dict[str, Any]] = (),
        **memory: Any,
    ) -> "Context":
        """`values` [steps, series] are the outcome `value`. See `time_of` for `step`."""
        steps, count = values.shape
        table = pl.DataFrame(
            {
                "time": np.repeat([time_of(at, step) for at in range(steps)], count),
                "series": np.tile([f"s{at:04}" for at in range(count)], steps),
                "value": values.ravel(),
            },
            nan_to_null=True,
        )
        spec = {"time": "time", "variables": {"value": {"role": "outcome"}}, "memory": memory}
        return cls.fit(spec | ({"entity": "series"} if count > 1 else {}), table, anchors)

    @property
    def detected(self) -> list[Anchor]:
        return [a for a in self.memory.anchors if a.origin == "detected" and a.state == "active"]

    def ask(self, **fields: Any) -> Finding:
        question, fitted = validate(Question, {"business_context": "here"} | fields), self.fitted
        plan = engine.resolve(fitted, question, memory=self.memory.event_weights(question))
        quick = None if question.method == "exact" else engine.approximate(fitted, plan)
        finding = quick or engine.roll_out(fitted, plan)
        cite(finding, self.memory, plan, CITED, table_version=1)
        return finding

    def forecast(self, horizon: int, **fields: Any) -> Floats:
        """[horizon, series]"""
        spec = self.fitted.spec
        groups = self.ask(
            horizon=horizon, group_by=[spec.time_column, *spec.entities], **fields
        ).groups
        return np.array([group.baseline for group in groups]).reshape(-1, horizon).T

    def ruled(self, **memory: Any) -> "Context":
        """The same model after a live edit of its memory settings."""
        spec = self.memory.spec
        settings = validate(type(spec.memory), spec.memory.model_dump() | memory)
        spec, version = spec.model_copy(update={"memory": settings}), self.memory.version + 1
        fitted = replace(self.fitted)
        return Context(fitted, Memory(version, self.memory.anchors, spec, FitResult.of(fitted)))

    def with_failed_gate(self) -> "Context":
        events = self.fitted.fitted_events
        failed = replace(events, gating=replace(events.gating, learned=None))
        return Context(replace(self.fitted, fitted_events=failed), self.memory)


def time_of(at: int, step: str | None) -> int | str:
    """Steps are days for "D", weeks for "W", months for "M", and whole numbers for None.

    The first date may follow, as in "D 1984-11-23".
    """
    if step is None:
        return at
    unit, _, first = step.partition(" ")
    start = np.datetime64(first or FIRST_DAY).astype(f"datetime64[{unit}]")
    return str((start + at).astype("datetime64[D]"))
