"""The trial that would settle an answer of `cannot_tell`.

Half of n rows get each of two settings at random. The effect on one row then has the standard error
2σ / √n, where σ is the noise that the model leaves.
"""

import math
from typing import NamedTuple

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.wording import amount, number
from cfaas.messages import SENTENCES, translate
from cfaas.schemas.answer import ProposedTrial
from cfaas_compute.diagnostics.power import error_needed

UNKNOWN_EFFECT = 0.05
"""Where history says nothing, a trial is sized to find this share of the baseline."""
LONGEST_WAIT = 30
"""The steps after which carry-over is taken to have settled, at the most."""


class Move(NamedTuple):
    """Of one lever over the measured rows: its mean move, and the mean of its size."""

    mean: float
    size: float


def propose_trial(
    plan: ResolvedQuestion,
    figures: tuple[float, float, float],
    negligible: float | None,
    moves: dict[str, Move],
) -> ProposedTrial | None:
    """`figures` are the baseline, the delta and its standard error, which may be infinite."""
    fitted, levers = plan.fitted, plan.compared
    if not levers or plan.question.without or not set(levers) <= fitted.resident.levers:
        return None
    count = plan.measured.count if plan.aggregation.how == "sum" else 1
    baseline, delta, error = (figure / count for figure in figures)
    noise = fitted.noise_of(plan.outcome)
    if math.isfinite(error):
        wanted = max(
            error * error_needed(round(min(abs(delta) / error, 3), 1)),
            (negligible or 0) / 4 / count,
        )
    else:
        wanted = ((negligible or 0) / count or UNKNOWN_EFFECT * max(abs(baseline), noise)) / 2.8
    settings, lever = None, levers[0]
    if len(levers) == 1 and (move := moves.get(lever)) and abs(move.mean) > move.size / 2:
        low, high = fitted.usual_range(lever)
        # A wider change needs fewer rows, and tells the same sign if the effect does not turn.
        if high - low > move.size and fitted.frame.columns[lever].kind != "category":
            settings, wanted = (low, high), wanted * (high - low) / abs(move.mean)
    if not (wanted and noise):
        return None
    wait = min(fitted.model.max_lag(set(levers), [plan.outcome]), LONGEST_WAIT)
    rows = max(math.ceil((2 * noise / wanted) ** 2), 20) * (1 + wait)
    entities, steps = rows, None
    if fitted.frame.calendar and not (fitted.spec.transactions or fitted.frame.lifetime):
        entities = min(max(len(fitted.frame.continuing), 1), rows // (1 + wait))
        steps = -(-rows // entities // (1 + wait)) * (1 + wait)
    trial = ProposedTrial(
        levers=levers, settings=settings, entities=entities, steps=steps, hold=1 + wait, detail=""
    )
    trial.detail = _sentence(plan, trial, None if math.isfinite(error) else 2.8 * wanted)
    if rows > fitted.frame.rows and not negligible:
        longer = plan.say(
            "That takes more rows than the table has. If so small an effect would not matter, give"
            " the question a 'negligible'."
        )
        trial.detail = translate(SENTENCES.join([trial.detail, longer]), plan.language)
    return trial


def _sentence(plan: ResolvedQuestion, trial: ProposedTrial, found: float | None) -> str:
    design = plan.say("make this change or not")
    if trial.settings:
        low, high = (plan.fitted.frame.level(trial.levers[0], its) for its in trial.settings)
        low, high = (its if isinstance(its, str) else number(its) for its in (low, high))
        design = plan.say(
            "set {lever} to {low} or {high}", lever=trial.levers[0], low=low, high=high
        )
    size = plan.say("on {rows:,} rows", rows=trial.entities)
    if trial.steps:
        size = plan.say("at each of {steps:,} steps", steps=trial.steps)
        if trial.hold > 1:
            words = {"steps": trial.steps, "hold": trial.hold}
            size = plan.say("every {hold} steps, for {steps:,} steps", **words)
        if trial.entities > 1:
            size = plan.say(
                "on {entities:,} entities, {period}", entities=trial.entities, period=size
            )
    if found is None:
        return plan.say(
            "A trial would probably settle it: {design} at random, {size}.",
            design=design,
            size=size,
        )
    unit = plan.fitted.spec.variables[plan.outcome].unit
    return plan.say(
        "A trial would find an effect of {effect} a row: {design} at random, {size}.",
        effect=amount(found, unit),
        design=design,
        size=size,
    )
