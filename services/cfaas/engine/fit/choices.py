"""What a fit decided for an outcome beyond its spec, as a check that people can read."""

from typing import Any

from cfaas.engine.fit.learner import Learner
from cfaas_compute.fit.mechanism import Learned
from cfaas_compute.scm.basis import GroupSlopes
from cfaas_compute.scm.terms import ENTITY, GroupEffects, GroupMeans

SENTENCES = {
    "adjusted_for": "It is adjusted for: {}.",
    "codes": "These numbers are also read as codes: {}.",
    "lags": "Carry-over was found, over this many steps: {}.",
    "own_slopes": "A lever's effect differs by: {}.",
    "clustered_by": "Errors are clustered by {}.",
    "in_doubt": "Intervals allow for another role of: {}.",
}


def describe_choices(learner: Learner, name: str) -> dict[str, Any]:
    learned, declared = learner.learned[name], learner.frame.spec.variables[name].lags
    mechanism = learned.mechanism
    lags: dict[str, int] = {}
    grouped = (t for t in mechanism.nuisance.terms if isinstance(t, GroupMeans | GroupEffects))
    own = [ENTITY] * (len(mechanism.nuisance.entity_effects) > 1)
    for node in learned.lag_nodes.values():
        if node.source not in declared:
            lags[node.source] = max(node.max_lag, lags.get(node.source, 0))
    choices: dict[str, Any] = {
        "adjusted_for": list(dict.fromkeys([*own, *(term.groups for term in grouped)])),
        "codes": [item.name for item in learned.inputs if item.is_code],
        "lags": lags,
        "own_slopes": _with_own_slopes(learned),
        "clustered_by": learned.clustered_by or None,
        "in_doubt": sorted(set(learned.doubts.values())),
    }
    rows = learner.learned_rows[name]
    said = [f"{name} was learned from {rows:,} of {learner.frame.rows:,} rows."]
    said += [SENTENCES[key].format(_listed(found)) for key, found in choices.items() if found]
    status = "amber" if learned.doubts else "green"
    about = {"check": "choices", "status": status, "detail": " ".join(said), "outcome": name}
    return about | {"value": rows} | choices


def _with_own_slopes(learned: Learned) -> list[str]:
    """The categories that have pooled slopes, or that interact with a lever."""
    response, inputs = learned.mechanism.response, learned.inputs
    places = [part.input.item() for part in response.added if isinstance(part, GroupSlopes)]
    pairs = response.basis.sources[[response.left, response.right]].T.tolist()
    for one, other in [*pairs, *(pair[::-1] for pair in pairs)]:
        places += [other] * (inputs[one].is_lever and inputs[other].is_category)
    return [inputs[at].name for at in sorted(set(places))]


def _listed(found: str | list[str] | dict[str, int]) -> str:
    if isinstance(found, dict):
        found = [f"{name} {steps}" for name, steps in found.items()]
    return found if isinstance(found, str) else ", ".join(found)
