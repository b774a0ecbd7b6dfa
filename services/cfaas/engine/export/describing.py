"""The manifest's account of a graph's columns, in the user's names and units."""

import math

from scipy.special import stdtrit

from cfaas.engine.answer.aggregation import Aggregation
from cfaas.engine.export.preparing import Preparation
from cfaas.engine.hidden import owner, part_of
from cfaas.messages import say
from cfaas.schemas.exports import ExportedColumn, ExportedOutcome
from cfaas_compute.arrays import DRAWS
from cfaas_compute.export.portable import Slot


def recorded_columns(prepared: Preparation) -> list[ExportedColumn]:
    portable, found = prepared.portable, []
    if portable.steps:
        name = str(prepared.fitted.spec.time_column)
        found.append(
            ExportedColumn(name=name, role="time", kind="number", min=0, max=portable.steps - 1)
        )
    for slot in portable.recorded:
        optional = slot.name in portable.model.nodes or not math.isnan(slot.fill)
        found.append(_column(prepared, slot).model_copy(update={"optional": optional}))
    return found


def changed_columns(prepared: Preparation) -> list[ExportedColumn]:
    found = []
    for slot in prepared.portable.levers:
        domain = prepared.portable.model.domains[slot.name]
        bounds = {"min": domain.low, "max": domain.high}
        update = {key: its for key, its in bounds.items() if math.isfinite(its)}
        found.append(_column(prepared, slot).model_copy(update=update | {"optional": True}))
    return found


def outcome_columns(prepared: Preparation) -> list[ExportedOutcome]:
    fitted, found = prepared.fitted, []
    for name in prepared.portable.outcomes:
        is_simulated, aggregation = (
            name in prepared.portable.simulated,
            Aggregation.of(fitted, name, None),
        )
        freedom = min(fitted.model.degrees_of_freedom[name], DRAWS if is_simulated else math.inf)
        found.append(
            ExportedOutcome(
                name=name,
                unit=fitted.spec.variables[name].unit,
                levels=fitted.frame.columns[name].levels,
                aggregate="mean" if aggregation.is_weighted else aggregation.how,
                simulated=is_simulated,
                interval_factor=stdtrit(freedom, 0.975),
            )
        )
    return found


def notes_on(prepared: Preparation) -> list[str]:
    """Where a sum of the graph's rows is not what the server would answer."""
    frame, found = prepared.fitted.frame, list(prepared.notes)
    if ending := prepared.portable.ending:
        text = say(
            "'{name}' ends its entity, so a row's figures hold if the entity is still there. For a"
            " total, weigh each row by the output 'present'.",
            name=ending[0],
        )
        found.append(text)
    for name in (*frame.shortening, *(frame.unordered_end or ())[:1]):
        text = say(
            "'{name}' goes with how long an entity's rows last, so use means and not totals.",
            name=name,
        )
        found.append(text)
    for outcome, causes in prepared.fitted.collinear_inputs.items():
        for name in sorted(causes.keys() & set(frame.spec.named("lever"))):
            text = say(
                "The table cannot isolate the effect of '{name}' on '{outcome}', so do not rely on"
                " that delta.",
                name=name,
                outcome=owner(outcome),
            )
            found.append(text)
    for outcome, levers in prepared.fitted.weak_instruments.items():
        for name in levers:
            text = say(
                "The instruments of '{name}' are weak, so do not rely on its effect on"
                " '{outcome}'.",
                name=name,
                outcome=owner(outcome),
            )
            found.append(text)
    return found


def _column(prepared: Preparation, slot: Slot) -> ExportedColumn:
    spec, column = prepared.fitted.spec, prepared.fitted.frame.columns.get(slot.name)
    if column is None:
        name = f"{part_of(slot.name)} before {owner(slot.name)}"
        low, high = prepared.withholder.ends(slot.name)
        return ExportedColumn(name=name, role="tenure", kind="number", low=low, high=high)
    variable, shown = (
        spec.variables.get(slot.name),
        prepared.fitted.shown_catalog.columns[slot.name],
    )
    return ExportedColumn(
        name=slot.name,
        role="entity" if slot.name in spec.entities else variable.role if variable else "label",
        kind=column.kind,
        unit=variable.unit if variable else None,
        levels=shown.levels,
        other=slot.other is not None,
        low=shown.low,
        high=shown.high,
    )
