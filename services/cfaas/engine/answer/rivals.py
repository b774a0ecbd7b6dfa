"""Whether an answer would only repeat the assumption that entities do not affect each other."""

import numpy as np

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.schemas.knowledge import names_products
from cfaas_compute.scm.model import Spillover


def unmodelled_spillover(plan: ResolvedQuestion) -> tuple[str, str] | None:
    """A lever, and the entity column across which its change would have to reach the outcome.

    That is so where it acts on none of the entities measured, or on only some of the products.
    """
    fitted, spec = plan.fitted, plan.fitted.spec
    actions = [one for arm in plan.arms for one in arm.stages[-1]]
    if not spec.entities or not all(
        one.on.filters and one.on is not plan.chosen for one in actions
    ):
        return None
    nodes = (fitted.model.nodes.get(name) for name in plan.causes)
    modelled = {(node.source, node.across) for node in nodes if isinstance(node, Spillover)}
    levers = sorted({one.name for one in actions} & fitted.resident.levers)
    for column in spec.entities:
        codes = fitted.factual.values[column]
        measured = np.unique(codes[plan.measured.indices])
        is_acted = np.isin(
            measured, np.concatenate([measured[:0], *(codes[one.on.indices] for one in actions)])
        )
        if not (is_acted.all() if names_products(column) else is_acted.any()):
            return next(((its, column) for its in levers if (its, column) not in modelled), None)
    return None
