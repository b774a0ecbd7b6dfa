"""Whether a spec's instruments, followers, directions, rivals and trials fit its graph."""

from typing import TYPE_CHECKING

from cfaas.messages import say

if TYPE_CHECKING:
    from cfaas.schemas.spec import Spec


def check_claims(spec: "Spec") -> None:
    roles: dict[str, str] = {name: its.role for name, its in spec.variables.items()}
    for name in spec.followers:
        for cause in spec.causes_of(name):
            if roles.get(cause) not in ("lever", "condition") and cause not in spec.entities:
                raise ValueError(
                    say(
                        "The lever '{name}' may follow only levers and conditions, and not"
                        " '{cause}'.",
                        name=name,
                        cause=cause,
                    )
                )
    for name, lever in spec.variables.items():
        for outcome in lever.direction if isinstance(lever.direction, dict) else ():
            if outcome not in spec.learned_outcomes():
                raise ValueError(
                    say(
                        "The 'direction' of '{name}' names '{outcome}', which is no learned"
                        " outcome.",
                        name=name,
                        outcome=outcome,
                    )
                )
        if lever.instruments:
            _check_instruments(spec, name, roles)
        if lever.spillover:
            _check_rivals(spec, name, roles)
    for outcome in spec.learned_outcomes():
        _check_instrumented(spec, outcome)
    used = {name for lever in spec.variables.values() for name in lever.instruments}
    for name in (one for one, role in roles.items() if role == "instrument" and one not in used):
        raise ValueError(
            say("List '{name}' in the 'instruments' of the lever that it moves.", name=name)
        )
    for trial in spec.experiments:
        if roles.get(trial.outcome) != "outcome" or {roles.get(n) for n in trial.levers} != {
            "lever"
        }:
            raise ValueError(say("An experiment changes levers, and measures an outcome."))


def _check_instruments(spec: "Spec", name: str, roles: dict[str, str]) -> None:
    for instrument in spec.variables[name].instruments:
        if roles.get(instrument) not in ("instrument", "condition"):
            raise ValueError(say("Give '{name}' the role 'instrument'.", name=instrument))
        for outcome in spec.learned_outcomes():
            if spec.variables[outcome].role == "outcome" and instrument in spec.causes_of(outcome):
                raise ValueError(
                    say(
                        "'{name}' is an instrument, so it cannot also act on '{outcome}'.",
                        name=instrument,
                        outcome=outcome,
                    )
                )


def _check_instrumented(spec: "Spec", outcome: str) -> None:
    its = spec.variables[outcome]
    for name in spec.instrumented(outcome):
        spills = its.spillover and name in its.spillover.levers
        if its.lags.get(name) or spills or its.duration:
            raise ValueError(
                say(
                    "Instruments show only what '{name}' does to its own row. They cannot give its"
                    " lags, its spillover or its effect on a duration.",
                    name=name,
                )
            )


def _check_rivals(spec: "Spec", name: str, roles: dict[str, str]) -> None:
    rivals = spec.variables[name].spillover
    assert rivals is not None
    if rivals.across not in spec.entities or not spec.time or spec.transactions or spec.ending:
        raise ValueError(
            say(
                "Spillover needs a 'time', and '{name}' in the 'entity', with one row for each"
                " entity and time, and no outcome that ends them.",
                name=rivals.across,
            )
        )
    for lever in rivals.levers:
        if roles.get(lever) != "lever" or lever in spec.followers:
            raise ValueError(
                say(
                    "Only a lever that follows no other can spill over, and '{name}' is not one.",
                    name=lever,
                )
            )
