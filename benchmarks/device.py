"""The kernels alone, on whichever device JAX has: `python -m benchmarks.device [ROWS]`.

It needs only `cfaas_compute`, JAX, Optax, NumPy and SciPy. With a GPU, a second run under
`JAX_PLATFORMS=cpu` gives the same host's CPU.
"""

import sys
from itertools import starmap

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import medians
from cfaas_compute.effects.contrast import Contrast, ResidentModel, scenarios_at_once
from cfaas_compute.effects.estimate import EffectEstimator
from cfaas_compute.effects.grouping import Grouping, GroupKey
from cfaas_compute.effects.sampling import IMPORTANCE, Sampler, row_importance
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.irls import RegressionTarget
from cfaas_compute.fit.mechanism import fit_mechanism
from cfaas_compute.fit.problem import RegressionProblem, folds_of
from cfaas_compute.fit.time_terms import NuisanceDesign
from cfaas_compute.gate import Gate
from cfaas_compute.gate.features import FEATURES
from cfaas_compute.jacobians.build import expand
from cfaas_compute.jacobians.row_series import RowSeries
from cfaas_compute.scm.factual import Factual, abduct
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.model import CausalModel, Domain
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.scm.selection import Filter, Selection
from cfaas_compute.scm.terms import Observations

SCENARIOS, GROUPS, ANCHORS, BARE_TERMS = 100, 48, 12_000, 12
rng = np.random.default_rng(0)


def fitted_factual(rows: int) -> Factual:
    values = dict(zip("xabc", rng.uniform(1, 3, (4, rows)), strict=True))
    x, a, b, c = values.values()
    y = np.exp(
        0.5 * np.sin(2 * x) + 0.3 * a + 0.2 * np.sin(2 * b) + 0.1 * (c**2 + rng.normal(size=rows))
    )
    panel = Panel(np.zeros(rows, int), np.zeros(rows, int), 1)
    inputs = [Input(name, column, name == "x") for name, column in values.items()]
    target = RegressionTarget(y, None, panel.unit, 1, folds_of(panel))
    problem = RegressionProblem(inputs, target, np.arange(rows), NuisanceDesign(), [])
    mechanism = fit_mechanism(problem, [], Domain(0), panel, 0).mechanism
    values |= {"y": y, "group": rng.integers(GROUPS, size=rows) * 1.0}
    model = CausalModel(dict.fromkeys(values, Domain()) | {"y": Domain(0)}, {"y": mechanism})
    return abduct(model, Observations(panel, values))


@jax.jit
def bare(
    coefficients: jax.Array, x: jax.Array, y: jax.Array, a: jax.Array, numbers: jax.Array
) -> jax.Array:
    """The least that such an answer needs: one series, a log link, a filter and a sum, fused."""
    z = (x * numbers[0] - 2) / 2
    basis = [jnp.ones_like(z), z]
    while len(basis) < len(coefficients):
        basis.append(2 * z * basis[-1] - basis[-2])
    shift = x * (numbers[0] - 1) * sum(coefficients[k] * term for k, term in enumerate(basis))
    return jnp.where(a > numbers[1], y * jnp.expm1(shift), 0).sum()


def gate_relevance() -> object:
    gate, features = Gate.shipped(), rng.normal(size=(ANCHORS, FEATURES))
    return lambda: gate.relevance(features)


def main(rows: int = 1_000_000) -> None:
    factual = fitted_factual(rows)
    values, importance = factual.values, row_importance(factual, ["x"])
    table = DeviceTable(factual, extra={IMPORTANCE: importance})
    series = RowSeries(factual.model, {"y": expand(factual, "y", {"x"}, set())})
    resident = ResidentModel(table, Sampler(table, importance), series, {}, frozenset("x"))
    groups = Grouping((GroupKey("group", values["group"], GROUPS),), GROUPS)

    def estimators(scales: list[float], at_once: int = 1) -> list[EffectEstimator]:
        above = Filter("a", values["a"], np.array([rng.uniform(1.9, 2.1), np.inf]))
        chosen = Selection(slice(0, rows), (above,) * (len(scales) == 1))
        each = [Scenario(((Action("x", "scale", scale, chosen),),)) for scale in scales]
        contrast = Contrast(resident, ["y"], chosen, chosen, Scenario(), each[0], at_once)
        parts = [(contrast, each[at : at + at_once]) for at in range(0, len(each), at_once)]
        return list(starmap(EffectEstimator, parts))

    def grouped() -> None:
        (estimator,) = estimators([0.9])
        estimator.measure("series")
        estimator.by_group("series", groups)

    def sweep() -> None:
        waiting = estimators(np.linspace(0.8, 1.2, SCENARIOS).tolist(), scenarios_at_once())
        while waiting:
            waiting.pop().measure("exact")

    narrow = [
        jnp.asarray(its)
        for its in (rng.normal(0, 0.1, (BARE_TERMS, rows)), *map(values.get, "xya"))
    ]
    taken = medians({
        "A bare fused kernel": lambda: float(bare(*narrow, np.array([0.9, 2.0], np.float32))),
        "The series, filtered and summed": lambda: estimators([0.9])[0].point("series"),
        "With its interval": lambda: estimators([0.9])[0].measure("series"),
        f"In {GROUPS} groups, with intervals": grouped,
        "Exact, filtered, with its interval": lambda: estimators([0.9])[0].measure("exact"),
        f"The gate, on {ANCHORS:,} anchors": gate_relevance(),
    })  # fmt: skip
    taken |= medians({
        f"An exact sweep of {SCENARIOS}": sweep,
        "Precomputing a lever's Jacobians": lambda: expand(factual, "y", {"x"}, set()),
    }, rounds=1)  # fmt: skip

    (term,), device = series.expansions["y"].terms, jax.devices()[0]
    print(f"{device.device_kind}, {rows:,} rows, a series of {len(term.coefficients)} terms")
    for name, seconds in taken.items():
        print(
            f"{name:36}{1000 * seconds:10.2f} ms{seconds / taken['A bare fused kernel']:9.1f}× bare"
        )
    if stats := device.memory_stats():
        print(f"Peak device memory: {stats['peak_bytes_in_use'] / 2**20:,.0f} MiB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
