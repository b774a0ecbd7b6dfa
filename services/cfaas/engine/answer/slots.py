"""A cited event's slots: what a variable does at three levels, on the rows it touched."""

import hashlib

import numpy as np

from cfaas.engine.answer.citations import contributions, may_show, touched_rows
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.events import naming
from cfaas.engine.fitted import Fitted
from cfaas.schemas.catalog import Level
from cfaas.schemas.events import Lineage, Slot
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.effects.rows import values_on
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Action, Scenario

SAMPLED_ROWS = 64
QUANTILES = (0.1, 0.5, 0.9)
STRENGTHS = (0.0, 0.5, 2.0)
"""With no variable to change, the event itself is absent, half as strong and twice as strong."""


def slots(
    fitted: Fitted, plan: ResolvedQuestion, positions: Ints, table_version: int | str
) -> list[list[Slot]]:
    """For each position. There are none for an event that shows on too few of the rows."""
    listed = np.asarray(positions, int).tolist()
    touched = {at: touched_rows(fitted, plan, at) for at in listed}
    touched = {at: its for at, its in touched.items() if len(its) and may_show(fitted, at, its)}
    lags = fitted.model.lags[plan.outcome]
    variable = next((name for name in plan.compared if name in lags), None)
    levels: list[Level] = [*STRENGTHS]
    if variable is None:
        changes = _by_strength(fitted, plan, touched)
    else:
        codes = _levels(fitted, variable)
        levels = [fitted.frame.level(variable, code) for code in codes]
        changes = _by_level(fitted, plan, touched, variable, codes)

    def slots_of(at: int) -> list[Slot]:
        happened = _happened(fitted, plan, at)
        lineage = _lineage(fitted, plan, at, touched[at], table_version)
        name = variable or "event"
        return [
            Slot(happened=happened, variable=name, level=level, change=change, lineage=lineage)
            for level, change in zip(levels, np.nan_to_num(changes[at]).tolist(), strict=True)
        ]

    return [slots_of(at) if at in touched else [] for at in listed]


def _levels(fitted: Fitted, name: str) -> list[float]:
    """Low, middle and high in its history; or its three commonest levels."""
    values = fitted.factual.values[name][: fitted.frame.rows][fitted.frame.known(name)]
    if not fitted.model.domains[name].levels:
        return [float(level) for level in np.quantile(values, QUANTILES)]
    commonest = np.argsort(-np.bincount(np.round(values).astype(int)), kind="stable")
    return [float(code) for code in sorted(commonest[: len(QUANTILES)])]


def _by_strength(
    fitted: Fitted, plan: ResolvedQuestion, touched: dict[int, Ints]
) -> dict[int, Floats]:
    rows = 1 if plan.aggregation.how == "sum" else plan.measured.count
    parts = contributions(fitted, plan, np.array(list(touched), int))
    return {
        at: (np.array(STRENGTHS) - 1) * (part or 0.0) * rows / len(touched[at])
        for at, part in zip(touched, parts, strict=True)
    }


def _by_level(
    fitted: Fitted, plan: ResolvedQuestion, touched: dict[int, Ints], name: str, codes: list[float]
) -> dict[int, Floats]:
    """One rollout for each level serves an even sample of every event's rows."""
    if not touched:
        return {}
    samples = {at: rows[evenly(len(rows), SAMPLED_ROWS)] for at, rows in touched.items()}
    rows, baseline = np.unique(np.concatenate(list(samples.values()))), plan.arms[0]

    def moved(*actions: Action) -> Floats:
        scenario = Scenario((*baseline.stages, actions), baseline.additive_shifts)
        resident, exact = fitted.resident, Exact(fitted.model, with_draws=not plan.max_lag)
        # With lags the whole table is rolled out, which only the series do quickly.
        is_quick = plan.max_lag and plan.has_series([plan.outcome], scenario.changed)
        shifter = resident.series if is_quick else exact
        return values_on(resident.table, shifter, scenario, plan.outcome, rows)

    moves = np.column_stack(
        [moved(Action(name, "set", code, plan.chosen)) - moved() for code in codes]
    )
    return {at: moves[rows.searchsorted(sample)].mean(axis=0) for at, sample in samples.items()}


def _happened(fitted: Fitted, plan: ResolvedQuestion, position: int) -> str:
    measured = fitted.events[position]
    event, lags = measured.event, fitted.model.lags[plan.outcome]
    trigger = event.detection.trigger if event.detection else None
    happenings = [
        naming.describe(fitted.frame, event, measured.shape, name, effect.size, trigger)
        for name, effect in measured.effects.items()
        if name in lags
    ]
    return "; ".join(happenings) or "Its effect could not be measured"


def _lineage(
    fitted: Fitted, plan: ResolvedQuestion, at: int, rows: Ints, version: int | str
) -> Lineage:
    """A future row rests on the recorded rows of its entity."""
    frame, factual, spec = fitted.frame, fitted.factual, fitted.spec
    assert frame.calendar is not None
    wheres = [fitted.events[at].event.where, plan.question.where]
    if rows[0] >= frame.rows:
        rows = fitted.event_runtime.locator.rows(0, None, np.unique(factual.panel.unit[rows]))
    names = sorted({*factual.model.lags[plan.outcome], *spec.entities}.intersection(spec.columns))
    start, end = map(frame.calendar.label, frame.calendar.times[factual.panel.step[rows[[0, -1]]]])
    lineage = Lineage(
        hash="",
        table_version=version,
        columns=[str(spec.time_column), *names],
        rows=len(rows),
        start=start,
        end=end,
        where=[where for where in wheres if where],
    )
    digest = hashlib.sha256(lineage.model_dump_json().encode())
    for name in names:
        digest.update(factual.values[name][rows].tobytes())
    return lineage.model_copy(update={"hash": digest.hexdigest()})
