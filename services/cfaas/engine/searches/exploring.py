"""Each lever alone, at a few levels from its history."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.searches.varying import answer, current_value, varied
from cfaas.errors import InvalidInput
from cfaas.messages import translate
from cfaas.schemas.catalog import Level
from cfaas.schemas.question import Change
from cfaas.schemas.searches import Explored, Goal, RefusedTrial, Target, Trial
from cfaas_compute.scm.counterfactual import Stop

PERCENTILES = (20, 80)
"""Far enough apart to show an effect, and well inside the rows that there are."""
SPREAD = (5, 95)
"""The percentiles between which `points` lie."""


@dataclass(frozen=True, slots=True)
class Setting:
    lever: str
    level: Literal["low", "current", "high", "level"]
    value: Level


def levels_tried(plan: ResolvedQuestion, lever: str, points: int | None) -> int:
    return len(plan.fitted.frame.columns[lever].levels) or points or len(PERCENTILES) + 1


def _settings(plan: ResolvedQuestion, lever: str, points: int | None) -> list[Setting]:
    frame, current = plan.fitted.frame, current_value(plan, lever)
    if frame.columns[lever].levels:
        return [
            Setting(lever, "current" if frame.code(lever, value) == current else "level", value)
            for value in plan.fitted.shown_catalog.columns[lever].levels
        ]
    history = plan.fitted.factual.values[lever][: frame.rows][frame.known(lever)]
    if points:
        first, last = np.percentile(history, SPREAD)
        spread = np.linspace(first, last, points)
        if np.all(history == np.round(history)):
            spread = np.round(spread)
        return [Setting(lever, "level", float(f"{value:.12g}")) for value in np.unique(spread)]
    # Twelve figures drop the dust that interpolation leaves, as in 4.300000000000001.
    low, high = (float(f"{value:.12g}") for value in np.percentile(history, PERCENTILES))
    return [
        Setting(lever, "low", low),
        Setting(lever, "current", current),
        Setting(lever, "high", high),
    ]


def explore(
    plan: ResolvedQuestion,
    levers: list[str],
    goal: Goal,
    hurry: Stop,
    should_stop: Stop,
    points: int | None = None,
) -> Explored:
    """Once `hurry` is true, the other levers are skipped. The caller fills `interpreted`."""
    found: list[Trial | RefusedTrial] = []
    skipped = list(levers)
    while skipped and not (found and hurry()):
        found += _tried(plan, skipped.pop(0), points, should_stop)
    return Explored(
        interpreted={},
        scenarios=_ranked([trial for trial in found if isinstance(trial, Trial)], goal),
        skipped=skipped,
        refused=[trial for trial in found if isinstance(trial, RefusedTrial)],
    )


def _tried(
    plan: ResolvedQuestion, lever: str, points: int | None, should_stop: Stop
) -> list[Trial | RefusedTrial]:
    found: list[Trial | RefusedTrial] = []
    for setting in _settings(plan, lever, points):
        value = setting.value
        try:
            finding = answer(varied(plan, {lever: [Change(set=value)]}), should_stop)
            found.append(Trial(**dict(finding), lever=lever, level=setting.level, value=value))
        except InvalidInput as error:
            found.append(
                RefusedTrial(
                    lever=lever,
                    value=value,
                    code=error.code,
                    detail=translate(error.detail, plan.language),
                )
            )
    return found


def _ranked(trials: list[Trial], goal: Goal) -> list[Trial]:
    """Best first."""

    def loss(trial: Trial) -> float:
        if isinstance(goal, Target):
            return abs((trial.intervention or 0.0) - goal.target)
        later = trial.afterwards.delta if trial.afterwards else 0.0
        return ((trial.delta or 0.0) + later) * (1 if goal == "min" else -1)

    return sorted(trials, key=loss)
