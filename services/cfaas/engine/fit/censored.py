"""The regression of what a capped outcome would be without its cap."""

from dataclasses import dataclass, replace

from cfaas.engine.fit.specifying import Allowance, Specifier
from cfaas.engine.hidden import CONTROL, hidden
from cfaas_compute.arrays import Floats
from cfaas_compute.fit.adjustment import Structure
from cfaas_compute.fit.adstock import initial_adstock
from cfaas_compute.fit.censoring import uncensored
from cfaas_compute.fit.control import unexplained
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.problem import RegressionProblem


@dataclass(frozen=True, eq=False)
class Uncapped:
    values: Floats
    controls: list[Input]
    problem: RegressionProblem
    structure: Structure


def uncapped(specifier: Specifier, name: str, caps: Floats, events: Allowance) -> Uncapped:
    frame, data, controls = specifier.frame, specifier.data, []
    problem, structure = specifier.problem(name, events)
    carried = [item for cause in structure.lagged for item in initial_adstock(cause).inputs]
    carried += structure.instruments.inputs if structure.instruments else []
    problem, cap = replace(problem, inputs=[*problem.inputs, *carried]), frame.caps[name]
    if isinstance(cap, str) and cap not in (item.name for item in problem.inputs):
        # Stock is often ordered on a sign of demand that no column holds. This stands for it.
        residuals = unexplained(problem, data.values[cap])
        controls = [Input(hidden(name, CONTROL), residuals, flexible=False)]
    is_censored = (data.values[name] >= caps) & frame.known(name)
    found = uncensored(replace(problem, inputs=[*problem.inputs, *controls]), is_censored)
    data = replace(data, values={**data.values, name: found.drawn})
    problem, structure = replace(specifier, data=data).problem(name, events)
    weights = problem.target.weights * found.information
    target = replace(problem.target, values=found.working, weights=weights)
    problem = replace(problem, inputs=[*problem.inputs, *controls], target=target)
    return Uncapped(found.drawn, controls, problem, structure)
