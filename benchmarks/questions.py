"""Ordinary questions drawn at random, and how far one answer is from another."""

from typing import Any

import numpy as np

from cfaas.engine import Fitted
from cfaas.schemas.answer import Finding


def draw_question(fitted: Fitted, rng: np.random.Generator, windows: bool = True) -> dict[str, Any]:
    """One or two levers, anywhere in their observed ranges, over any window."""
    levers = fitted.spec.named("lever")
    chosen = rng.choice(levers, min(rng.integers(1, 3), len(levers)), replace=False)
    question: dict[str, Any] = {"intervention": {str(n): _change(fitted, n, rng) for n in chosen}}
    calendar = fitted.frame.calendar
    if calendar and windows and rng.random() < 0.8:
        length = int(calendar.past ** rng.random())
        first = rng.integers(calendar.past - length + 1)
        start, end = (calendar.label(calendar.times[at]) for at in (first, first + length - 1))
        question["window"] = {"start": start, "end": end}
    return question


def _change(fitted: Fitted, name: str, rng: np.random.Generator) -> dict[str, Any]:
    column = fitted.frame.columns[name]
    if column.levels:
        return {"set": column.levels[rng.integers(len(column.levels))]}
    changes = (
        {"set": rng.uniform(column.low, column.high)},
        {"shift": rng.uniform(-0.2, 0.2) * (column.high - column.low), "clip": True},
        {"scale": rng.uniform(0.7, 1.3), "clip": True},
    )
    return changes[rng.integers(len(changes))]


def relative_error(found: Finding, exact: Finding) -> float:
    """As a share of the larger of the exact delta and half its interval."""
    size = max(abs(exact.delta), (exact.interval[1] - exact.interval[0]) / 2)
    return abs(found.delta - exact.delta) / (size or 1.0)
