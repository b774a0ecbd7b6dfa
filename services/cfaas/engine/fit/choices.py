"""What a fit decided for an outcome beyond its spec, as a check that people can read."""

from typing import Any

from cfaas.engine.fit.checks import Check, check_of
from cfaas.engine.fit.learner import Learner
from cfaas.engine.hidden import owner, part_of
from cfaas.engine.wording import number
from cfaas.messages import ITEMS, SENTENCES, say, template
from cfaas_compute.fit.mechanism import Learned
from cfaas_compute.scm.basis import GroupSlopes
from cfaas_compute.scm.terms import ENTITY, GroupEffects, GroupMeans

_CHOICES = {
    "adjusted_for": template("It is adjusted for: {names}."),
    "codes": template("These numbers are also read as codes: {names}."),
    "lags": template("Carry-over was found, over this many steps: {names}."),
    "own_slopes": template("A lever's effect differs by: {names}."),
    "clustered_by": template("Errors are clustered by {names}."),
    "capped_by": template("It is capped by {names}, and rows at the cap are taken as censored."),
    "ends": template("It ends its {names}, so totals allow for who is still there."),
    "in_doubt": template("Intervals allow for another role of: {names}."),
}


def describe_choices(learner: Learner, name: str) -> Check:
    learned, declared = learner.learned[name], learner.frame.spec.variables[owner(name)].lags
    mechanism, lifetime = learned.mechanism, learner.frame.lifetime
    cap = learner.frame.caps.get(owner(name))
    lags: dict[str, int] = {}
    grouped = (t for t in mechanism.nuisance.terms if isinstance(t, GroupMeans | GroupEffects))
    own = [ENTITY] * (len(mechanism.nuisance.entity_effects) > 1)
    for node in learned.lag_nodes.values():
        if node.source not in declared:
            lags[node.source] = max(node.max_lag, lags.get(node.source, 0))
    choices: dict[str, Any] = {
        "adjusted_for": list(dict.fromkeys([*own, *(term.groups for term in grouped)])),
        "codes": [_shown(item.name) for item in learned.inputs if item.is_code],
        "lags": lags,
        "own_slopes": _with_own_slopes(learned),
        "clustered_by": learned.clustered_by or None,
        "capped_by": cap if cap is None or isinstance(cap, str) else number(cap),
        "ends": ENTITY if lifetime and lifetime.outcome == name else None,
        "in_doubt": sorted(set(learned.doubts.values())),
    }
    rows = learned.solved_rows or learner.learned_rows[name]
    size = say(
        "{name} was learned from {rows:,} of {total:,} rows.",
        name=owner(name),
        rows=rows,
        total=learner.frame.rows,
    )
    said = [say(_CHOICES[key], names=_listed(found)) for key, found in choices.items() if found]
    status, detail = "amber" if learned.doubts else "green", SENTENCES.join([size, *said])
    return check_of("choices", status, detail, outcome=owner(name), value=rows, **choices)


def _with_own_slopes(learned: Learned) -> list[str]:
    """The categories that have pooled slopes, or that interact with a lever."""
    response, inputs = learned.mechanism.response, learned.inputs
    places = [part.input.item() for part in response.added if isinstance(part, GroupSlopes)]
    pairs = response.basis.sources[[response.left, response.right]].T.tolist()
    for one, other in [*pairs, *(pair[::-1] for pair in pairs)]:
        places += [other] * (inputs[one].is_lever and inputs[other].is_category)
    return [_shown(inputs[at].name) for at in sorted(set(places))]


def _shown(name: str) -> str:
    return part_of(name) or name


def _listed(found: str | list[str] | dict[str, int]) -> str:
    if isinstance(found, dict):
        found = [f"{name} {steps}" for name, steps in found.items()]
    return found if isinstance(found, str) else ITEMS.join(found)
