"""Each lever alone, at a few levels from its history."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cfaas.engine.planning import Plan
from cfaas.engine.searches.varying import Stop, answer, current_value, varied
from cfaas.errors import InvalidInput
from cfaas.schemas.catalog import Level
from cfaas.schemas.question import Change
from cfaas.schemas.searches import Goal, RefusedTrial, Target, Trial

PERCENTILES = (20, 80)


@dataclass(frozen=True, slots=True)
class Probe:
    lever: str
    level: Literal["low", "current", "high", "level"]
    value: Level


def probes_of(plan: Plan, lever: str) -> list[Probe]:
    frame, current = plan.fitted.frame, current_value(plan, lever)
    if levels := frame.columns[lever].levels:
        return [
            Probe(lever, "current" if code == current else "level", value)
            for code, value in enumerate(levels)
        ]
    history = plan.fitted.model.values[lever][: frame.rows][frame.known(lever)]
    # Twelve figures drop the dust that interpolation leaves, as in 4.300000000000001.
    low, high = (float(f"{value:.12g}") for value in np.percentile(history, PERCENTILES))
    return [Probe(lever, "low", low), Probe(lever, "current", current), Probe(lever, "high", high)]


def explore(plan: Plan, probes: list[Probe], should_stop: Stop) -> list[Trial | RefusedTrial]:
    found: list[Trial | RefusedTrial] = []
    for probe in probes:
        lever, value = probe.lever, probe.value
        try:
            finding = answer(varied(plan, {lever: [Change(set=value)]}), should_stop)
            found.append(Trial(**dict(finding), lever=lever, level=probe.level, value=value))
        except InvalidInput as error:
            found.append(
                RefusedTrial(lever=lever, value=value, code=error.code, detail=error.detail)
            )
    return found


def ranked(trials: list[Trial], goal: Goal) -> list[Trial]:
    """Best first."""

    def loss(trial: Trial) -> float:
        if isinstance(goal, Target):
            return abs((trial.intervention or 0.0) - goal.target)
        return (trial.delta or 0.0) * (1 if goal == "min" else -1)

    return sorted(trials, key=loss)
