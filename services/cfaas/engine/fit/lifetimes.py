"""The outcome that ends its entity, whether a spec declares it or a table shows it."""

from collections.abc import Iterator

import numpy as np

from cfaas.engine.frame import Frame, joint_codes
from cfaas.engine.hidden import TENURE, hidden
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.hazard import period_edges
from cfaas_compute.fit.screening import is_constant_within, within
from cfaas_compute.scm.panel import Panel
from cfaas_compute.simulation.stochastic import Durations, Lives

EVIDENCE = 12.0
"""Minus the log of the chance that a pattern is a coincidence."""


def find_lifetime(frame: Frame, grid: Panel, values: dict[str, Floats]) -> Lives | Durations | None:
    spec = frame.spec
    if (declared := spec.ending) is None:
        found = (one for name in _binaries(frame) for one in _lives(frame, grid, values, name))
        return next((one for one in found if _evidence(frame, values, one) > EVIDENCE), None)
    if len(frame.columns[declared].levels) != 2:
        raise InvalidInput(say("'ends' is for two values, and '{name}' has more.", name=declared))
    if duration := spec.variables[declared].duration:
        return _durations(frame, values, declared, duration)
    for lives in _lives(frame, grid, values, declared):
        if lives.level == 1 or _evidence(frame, values, lives) > EVIDENCE:
            return lives
    raise InvalidInput(
        say(
            "'{name}' ends its entity, so each entity needs a row for each step of the 'time', and"
            " none after it happens. With one row for each entity, give a 'duration'.",
            name=declared,
        )
    )


def find_unordered_end(frame: Frame, values: dict[str, Floats]) -> tuple[str, str] | None:
    """An outcome, and a column whose values never have it twice, though chance would have it so.

    Among n rows of which a share p have it, at most one does with the chance
    (1 - p)^n + n p (1 - p)^(n - 1).
    """
    for name in _binaries(frame):
        for column, entity in _subjects(frame, values):
            for ends in (values[name], 1 - values[name]):
                if 0 < (p := ends.mean()) < 1 and np.bincount(entity, ends).max() == 1:
                    sizes = np.bincount(entity)
                    logs = (sizes - 1) * np.log1p(-p) + np.log1p((sizes - 1) * p)
                    if -logs.sum() > EVIDENCE:
                        return name, column
    return None


def find_shortening(frame: Frame, grid: Panel, values: dict[str, Floats]) -> tuple[str, ...]:
    """By the log-rank test, with each step as a stratum.

    Only of levers that are set once for each entity. One that moves may follow a coming end, as a
    clearance price does.
    """
    levers = [one for one in frame.spec.named("lever") if one in values]
    levers = [one for one in levers if is_constant_within(values[one], grid.unit)]
    if not (levers and frame.calendar) or frame.spec.transactions:
        return ()
    last = np.zeros(grid.units, int)
    np.maximum.at(last, grid.unit, grid.step)
    ends = within(1.0 * (grid.step == last[grid.unit]), grid.step)

    def is_tied(lever: str) -> bool:
        is_category = frame.columns[lever].kind == "category"
        each = series_of(Input(lever, values[lever], is_category=is_category))
        scores = (np.bincount(grid.unit, ends * within(its, grid.step)) for its in each)
        return any(its.sum() ** 2 > EVIDENCE * (its @ its) + 1e-12 for its in scores)

    return tuple(filter(is_tied, levers))


def _binaries(frame: Frame) -> list[str]:
    return [n for n in frame.spec.learned_outcomes() if len(frame.columns[n].levels) == 2]


def _subjects(frame: Frame, values: dict[str, Floats]) -> Iterator[tuple[str, Ints]]:
    """The entity, or else each label, with its codes."""
    spec = frame.spec
    labels = [[name] for name in spec.named("label") if name not in spec.time_parts]
    for names in [spec.entities] if spec.entities else labels:
        yield ", ".join(names), joint_codes([values[name] for name in names], frame.rows)


def _lives(frame: Frame, grid: Panel, values: dict[str, Floats], name: str) -> Iterator[Lives]:
    """Each reading of the table in which one of the outcome's levels is on last rows alone."""
    numbers = [
        one
        for one in frame.spec.named("condition", "label")
        if one in frame.columns and one not in frame.missing
    ]
    for _, entity in _subjects(frame, values):
        if entity.max() + 1 == frame.rows:
            continue
        steps = [grid.step] if frame.calendar else [_ranks(values[one]) for one in numbers]
        for step in steps:
            order = np.lexsort([step, entity])
            goes_on, strides = np.diff(entity[order]) == 0, np.diff(step[order])
            if not strides[goes_on].all() or (not frame.calendar and strides[goes_on].max() > 1):
                continue
            earlier = order[:-1][goes_on]
            seen = values[name][earlier[frame.known(name)[earlier]]]
            if len(seen) and not np.ptp(seen):
                clocks = tuple(
                    one
                    for one in numbers
                    if (np.diff(values[one][order]) == strides)[goes_on].all()
                )
                if set(clocks).isdisjoint(frame.spec.parents_of(name)):
                    clocks += (hidden(name, TENURE),)
                yield Lives(name, float(1 - seen[0]), entity, step, clocks)


def _ranks(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _evidence(frame: Frame, values: dict[str, Floats], lives: Lives) -> float:
    """By chance, each end would be on its entity's last row one time in the number of its rows."""
    is_ended = (values[lives.outcome] == lives.level) & frame.known(lives.outcome)
    return float(np.log(np.bincount(lives.entity))[is_ended[lives.last]].sum())


def _durations(frame: Frame, values: dict[str, Floats], name: str, duration: str) -> Durations:
    lengths = values[duration]
    if duration in frame.missing or lengths.min() < 0 or not lengths.any():
        raise InvalidInput(
            say("The duration '{name}' needs a number of 0 or more on every row.", name=duration)
        )
    is_ended = (values[name] == 1) & frame.known(name)
    return Durations(name, duration, hidden(name, TENURE), period_edges(lengths, is_ended))
