"""A model's three steps as one function of a row, and the gate, each as an ONNX graph."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.device import Dual
from cfaas_compute.export.abduction import Row, any_of, coded, read_cells
from cfaas_compute.export.graph import Graph, Shape, Value
from cfaas_compute.export.paths import simulated
from cfaas_compute.export.portable import Portable
from cfaas_compute.export.prediction import predict_row
from cfaas_compute.export.primitives import translate
from cfaas_compute.export.state import State
from cfaas_compute.gate import Gate
from cfaas_compute.gate.features import FEATURES, KINDS
from cfaas_compute.scm.counterfactual import Counterfactual
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.interventions import Do, Intervention


def convert_model(portable: Portable) -> tuple[Graph, dict[str, Value]]:
    shapes: dict[str, Shape] = {
        "recorded": (int(portable.steps > 0) + len(portable.recorded),),
        "changed": (len(portable.levers),),
    }
    if portable.noisy:
        shapes["uniform"] = len(portable.noisy), DRAWS
    with jax.enable_x64():
        given = {name: np.zeros(shape) for name, shape in shapes.items()}
        if state := jax.eval_shape(partial(on_row, portable), given).get("next_state"):
            shapes["state"] = state.shape
    return translate(partial(on_row, portable), shapes)


def convert_gate(gate: Gate, offsets: Floats, is_used: bool) -> tuple[Graph, dict[str, Value]]:
    """`offsets` [KINDS] are the tenant's own. An event's kind is one-hot among its features."""

    def relevance(given: dict[str, Any]) -> dict[str, Array]:
        odds = gate.log_odds(given["features"]) + given["features"][1 : 1 + len(KINDS)] @ offsets
        return {"relevance": jax.lax.logistic(odds) * is_used}

    return translate(relevance, {"features": (FEATURES,)})


def on_row(portable: Portable, given: Mapping[str, Array]) -> dict[str, Array]:
    """A row that cannot be answered has NaN for every figure."""
    state = State(given.get("state"))
    row = Row(portable, given["recorded"], state)
    intervention, refused = _act(row, given["changed"])
    changed = predict_row(row, intervention)
    figures = simulated(row, changed, given["uniform"]) if portable.noisy else {}
    for name in (one for one in portable.outcomes if one not in figures):
        found, deviations = changed.values(name), jnp.zeros(DRAWS * (1 + bool(portable.noisy)))
        if found.tangent is not None:
            deviations = jnp.concatenate([found.tangent.ravel(), deviations[DRAWS:]])
        figures[name] = row.columns[name], found.value[0] - row.columns[name], deviations
    parts = zip(*(figures[name] for name in portable.outcomes), strict=True)
    baseline, delta, draws = map(jnp.stack, parts)
    outputs = {"baseline": baseline[:, 0], "counterfactual": (baseline + delta)[:, 0]}
    outputs |= {"delta": delta[:, 0], "draws": draws}
    if portable.ending:
        outputs["present"] = _present(row, changed, *portable.ending)
    refused |= _breaks_a_constraint(row, changed)
    if portable.steps and state.following().size:
        refused |= _is_out_of_turn(row)
    if portable.noisy:
        refused |= ~((given["uniform"] >= 0) & (given["uniform"] <= 1)).all()
    outputs = {name: jnp.where(refused | row.absent, jnp.nan, its) for name, its in outputs.items()}
    if (following := state.following()).size:
        outputs["next_state"] = jnp.where(refused, jnp.nan, following)
    return outputs


def _act(row: Row, cells: Array) -> tuple[Intervention, Array]:
    """And whether a lever is given a value that it cannot have."""
    if not (levers := row.portable.levers):
        return Intervention(), jnp.zeros(1, bool)
    usable, places = read_cells(levers, cells)
    acted, recorded = usable & ~row.absent, jnp.concatenate([row.columns[n.name] for n in levers])
    if not all(lever.is_as_coded for lever in levers):
        places = jnp.concatenate([coded(its, places[at : at + 1]) for at, its in enumerate(levers)])
    values, domains = (
        jnp.where(acted, places, recorded),
        [row.model.domains[n.name] for n in levers],
    )
    low, high = np.transpose([(its.low, its.high) for its in domains])
    is_outside = ((values < low) | (values > high)) & (values != recorded)
    forced = {
        lever.name: Do(Dual(values[None, at : at + 1]), acted[at : at + 1])
        for at, lever in enumerate(levers)
    }
    return Intervention(forced), (is_outside | ~(usable | jnp.isnan(cells))).any()[None]


def _breaks_a_constraint(row: Row, changed: Counterfactual) -> Array:
    """A row on which a rule's variables are as recorded breaks nothing."""
    broken = []
    for rule in row.portable.constraints:
        after = {name: changed.values(name).value[0] for name in sorted(rule.names)}
        moved = any_of([its != row.columns[name] for name, its in after.items()])
        broken.append((evaluate(rule, after, jnp) == 0) & moved & ~row.absent)
    return any_of(broken)


def _present(row: Row, changed: Counterfactual, outcome: str, level: float) -> Array:
    """[2]: the chance that the entity is still there as the step begins, before and after."""
    ended, keep = row.state.part(2)
    values = jnp.concatenate([row.columns[outcome], changed.values(outcome).value[0]])
    keep(jnp.where(row.absent, ended, ended + (1 - ended) * (values if level else 1 - values)))
    return 1 - ended


def _is_out_of_turn(row: Row) -> Array:
    """Whether the state was left by a step other than the one before."""
    due, keep = row.state.part(1)
    keep(row.cells[:1] + 1)
    return (due != 0) & (due != row.cells[:1])
