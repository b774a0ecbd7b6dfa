"""What the table itself shows must be in a model: groups, codes and the form of lags."""

from dataclasses import dataclass, field, replace

from cfaas_compute.arrays import Ints
from cfaas_compute.fit.adstock import Adstock, Lagged, choose_adstock, initial_adstock
from cfaas_compute.fit.codes import classify
from cfaas_compute.fit.confounders import mark_confounders
from cfaas_compute.fit.groups import Groups, predicts_a_lever, with_means, with_random_effects
from cfaas_compute.fit.instruments import Instruments
from cfaas_compute.fit.pilot import Pilot
from cfaas_compute.fit.problem import RegressionProblem
from cfaas_compute.fit.screening import groups_differ, standardised_within
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.model import DistributedLag


@dataclass(frozen=True, eq=False)
class Structure:
    """What a spec declares beside an outcome's parents, and what a fit may look for."""

    lagged: list[Lagged] = field(default_factory=list)
    may_lag: list[Lagged] = field(default_factory=list)
    """Their sources are among the problem's inputs."""
    groups: list[Groups] = field(default_factory=list)
    instruments: Instruments | None = None


@dataclass(frozen=True, eq=False)
class Adjusted:
    problem: RegressionProblem
    lag_nodes: dict[str, DistributedLag]
    labels: list[Groups]
    """Those that predict a lever, and so may confound it or be the level at which it was set."""
    strengths: dict[str, float] = field(default_factory=dict)
    """The F of each lever's instruments."""


def adjust(problem: RegressionProblem, structure: Structure, rows: Ints, link: Link) -> Adjusted:
    """Choices are made on the sample `rows`, through an identity `link`."""
    lagged = structure.lagged
    causes = replace(problem, inputs=[*problem.inputs, *(cause.source for cause in lagged)])
    predictive = [one for one in structure.groups if predicts_a_lever(one, causes)]
    adjusted = [
        one
        for one in structure.groups
        if one.kind == "panel" or (one.kind == "calendar" and one in predictive)
    ]
    for one in adjusted:
        problem = with_means(problem, one, [i for i in causes.inputs if not i.only_modifies])

    first = _with_adstocks(problem, list(map(initial_adstock, lagged)))
    pilot = Pilot.additive(first, rows, link)
    residuals = standardised_within(pilot.residuals, problem.target.unit[rows])
    inputs = [classify(item, causes, rows, residuals) for item in problem.inputs]
    problem = replace(problem, inputs=inputs)
    for one in adjusted:
        if one in predictive and groups_differ(residuals, one.codes[rows]):
            problem = with_random_effects(problem, one)

    # A lever that carries over is not among the inputs yet, and may be confounded as any other.
    sources = [cause.source for cause in lagged if cause.source.is_lever]
    marked = mark_confounders(replace(problem, inputs=[*inputs, *sources]), rows, link)
    problem = replace(problem, inputs=marked[: len(inputs)])

    adstocks = _choose_adstocks(problem, lagged, rows, link)
    lag_nodes = {name: node for adstock in adstocks for name, node in adstock.lag_nodes.items()}
    problem = _with_adstocks(problem, adstocks)
    for one in adjusted:
        problem = with_means(problem, one, [i for i in problem.inputs if i.name in lag_nodes])
    labels = [one for one in structure.groups if one in predictive or one.kind == "declared"]
    return Adjusted(problem, lag_nodes, [one for one in labels if one not in adjusted])


def _with_adstocks(problem: RegressionProblem, adstocks: list[Adstock]) -> RegressionProblem:
    inputs = [*problem.inputs, *(item for adstock in adstocks for item in adstock.inputs)]
    return replace(problem, inputs=inputs)


def _choose_adstocks(
    problem: RegressionProblem, lagged: list[Lagged], rows: Ints, link: Link
) -> list[Adstock]:
    """Each cause's carry-over in turn, with the others' held as they stand."""
    adstocks = [initial_adstock(cause) for cause in lagged]
    for at in [*range(len(lagged))] * (2 if 1 < len(lagged) <= 6 else 1):
        whole = _with_adstocks(problem, [*adstocks[:at], *adstocks[at + 1 :], adstocks[at]])
        pilot = Pilot.additive(whole, rows, link, aside=len(adstocks[at].inputs))
        adstocks[at] = choose_adstock(lagged[at], rows, pilot.partial, pilot.residuals)
    return adstocks
