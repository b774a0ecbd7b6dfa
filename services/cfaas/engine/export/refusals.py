"""What a graph of one row at a time cannot hold. It is refused by name, and never left out."""

from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.scm.model import CausalModel, DistributedLag
from cfaas_compute.simulation.stochastic import Durations


def unexportable(name: str, cause: str) -> InvalidInput:
    detail = say("'{name}' cannot be exported. {cause}", name=owner(name), cause=cause)
    return InvalidInput(detail, code="not_exportable", variable=owner(name))


def check_exportable(fitted: Fitted, model: CausalModel, simulated: list[str]) -> None:
    for name, variable in fitted.spec.variables.items():
        if variable.spillover:
            raise unexportable(name, say("Its 'spillover' reads the rows of other entities."))
    if isinstance(lifetime := fitted.frame.lifetime, Durations):
        raise unexportable(
            lifetime.outcome,
            say("Its 'duration' needs whole lives simulated. Give each period a row of its own."),
        )
    for name, mechanism in model.mechanisms.items():
        if mechanism.max_lag and any(map(model.is_learned_binary, mechanism.inputs)):
            raise unexportable(
                name, say("It has both its own 'lags' and a binary outcome as a parent.")
            )
    for outcome in simulated:
        for name in (one for one in model.order if one in model.lags[outcome]):
            node = model.nodes[name]
            if node.max_lag and fitted.stochastic.is_noisy(name):
                cause = say(
                    "It is simulated, and depends on the 'lags' of the outcome '{name}'.",
                    name=owner(node.source if isinstance(node, DistributedLag) else name),
                )
                raise unexportable(outcome, cause)
