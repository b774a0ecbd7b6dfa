"""The mathematics alone, on whichever device JAX has: `python -m benchmarks.device [ROWS]`.

It needs only `cfaas_compute`, JAX, Optax, NumPy and SciPy. With a GPU, a second run under
`JAX_PLATFORMS=cpu` gives the same host's CPU. Answers use float64; the last column is the error
that float32 would add.
"""

import sys
from dataclasses import astuple, replace
from typing import Any

import jax
import numpy as np
from cfaas_compute.searches.batch import Batch

from benchmarks.timing import medians
from cfaas_compute.arrays import Floats
from cfaas_compute.device import Compiled, evaluate
from cfaas_compute.effects.estimate import Run
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.mechanism import fit_mechanism
from cfaas_compute.fit.problem import RegressionProblem, folds_of
from cfaas_compute.fit.time_terms import course_of_time
from cfaas_compute.gate import Gate, Tower
from cfaas_compute.gate.features import ANCHOR_FEATURES, QUESTION_FEATURES
from cfaas_compute.jacobians.build import expand
from cfaas_compute.jacobians.row_series import Series
from cfaas_compute.scm.basis import Response
from cfaas_compute.scm.counterfactual import Evaluator, Exact, Shifter
from cfaas_compute.scm.interventions import Action, Scenario, Selection
from cfaas_compute.scm.model import CausalModel, Domain
from cfaas_compute.scm.panel import Panel

SCENARIOS, ANCHORS = 16, 12_000
rng = np.random.default_rng(0)


def fitted_model(rows: int) -> CausalModel:
    values = dict(zip("xabc", rng.uniform(1, 3, (4, rows)), strict=True))
    x, a, b, c = values.values()
    y = np.log(x) * a + np.sin(2 * b) + c**2 + 0.1 * rng.normal(size=rows)
    grid = Panel(np.zeros(rows, int), np.arange(rows), rows)
    inputs = [Input(name, column, name == "x", False) for name, column in values.items()]
    target = RegressionTarget(y, None, np.zeros(rows, int), 1, folds_of(grid))
    study = RegressionProblem(
        inputs, target, np.arange(rows), course_of_time(grid.step, [], rows), []
    )
    mechanism = fit_mechanism(study, [], Domain(), grid, 0).mechanism
    return CausalModel(grid, values | {"y": y}, dict.fromkeys("xabcy", Domain()), {"y": mechanism})


def jittered(tower: Tower) -> Tower:
    return Tower(*(part + rng.normal(0, 0.1, part.shape) for part in astuple(tower)))


def in_float32(response: Response, inputs: Floats) -> Floats:
    """JAX narrows every array to 32 bits unless it is told otherwise."""
    return np.asarray(evaluate(response, inputs), float)


def main(rows: int = 1_000_000) -> None:
    model, everything = fitted_model(rows), Selection(slice(0, rows))
    members = [((Action("x", "scale", k, everything),),) for k in np.linspace(0.8, 1.2, SCENARIOS)]
    evaluators: list[Evaluator] = [Compiled(model), in_float32]
    series = {
        one: Series(model, {"y": expand(model, "y", {"x"}, set(), one)}) for one in evaluators
    }
    untrained = Gate.untrained()
    gate = replace(untrained, anchor=jittered(untrained.anchor))
    memory = gate.encode_anchors(rng.normal(size=(ANCHORS, ANCHOR_FEATURES)))
    question, weights = rng.normal(size=QUESTION_FEATURES), astuple(gate.question)

    @jax.jit
    def relevance(weights: tuple[Floats, ...], memory: Floats, question: Floats) -> Floats:
        return replace(gate, question=Tower(*weights)).relevance(memory, question)

    def rollout(shifter: Shifter) -> Floats:
        return Run(model, Scenario(members[0]), ["y"], everything.indices, shifter).move("y")

    def sweep(evaluator: Evaluator) -> Floats:
        batch, exact = Batch(model, Scenario(((),)), bool), Exact(model, evaluator=evaluator)
        stacks = batch.stacks(members, ["y"], everything.indices, exact)
        return np.concatenate([stack.moves("y").sum(axis=1) for stack in stacks])

    def gated(evaluator: Evaluator) -> Floats:
        with jax.enable_x64(evaluator is not in_float32):
            return np.asarray(relevance(weights, memory, question))

    parts: dict[str, Any] = {
        "Exact rollout": lambda one: rollout(Exact(model, evaluator=one)),
        "Jacobians, precomputed": lambda one: expand(model, "y", {"x"}, set(), one),
        "Jacobians, applied": lambda one: rollout(series[one]),
        f"Sweep of {SCENARIOS}": sweep,
        f"Gate, {ANCHORS:,} anchors": gated,
    }
    print(f"{jax.devices()[0].device_kind}, {rows:,} rows")
    for name, part in parts.items():
        (seconds,) = medians({name: lambda part=part: part(evaluators[0])}, rounds=2).values()
        wide, narrow = (
            series[one].expansions["y"].singles["x"].slopes[0]
            if "precomputed" in name
            else part(one)
            for one in evaluators
        )
        error = np.linalg.norm(narrow - wide) / np.linalg.norm(wide)
        print(f"{name:24}{1000 * seconds:10.2f} ms{error:10.1e}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
