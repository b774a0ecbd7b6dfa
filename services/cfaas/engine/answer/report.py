"""From estimates to a finding: figures, verdict, summary and warnings, which all agree."""

import math
from collections.abc import Iterator
from typing import Any

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.amounts import amount_sentences
from cfaas.engine.answer.forecasts import (
    assumed,
    ended_entities,
    forecast_half_width,
    forecast_sentences,
    simulated_interval,
)
from cfaas.engine.answer.intervals import margins, standard_errors
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.sentences import (
    AHEAD,
    HELD,
    IN_SAFE_SCOPE,
    LATE_SUMMARIES,
    PER_PERIOD,
    SCOPE_NARROWED,
    SUBJECTS,
    SUMMARIES,
    SURVIVORS,
    WITHIN,
)
from cfaas.engine.answer.settling import propose_trial
from cfaas.engine.answer.warnings import Cautions
from cfaas.engine.wording import amount, number, percent
from cfaas.errors import InvalidInput
from cfaas.messages import ITEMS, SENTENCES, say, translate
from cfaas.schemas.answer import Caution, Finding, Method, ProposedTrial, Verdict
from cfaas_compute.arrays import Ints
from cfaas_compute.simulation.stochastic import Lives

Interval = tuple[float, float]
EXPLAINED = ("role_in_doubt", "weak_instrument", "spillover_unmodelled")
"""The warnings that a summary repeats."""


def _bounds(plan: ResolvedQuestion) -> Interval:
    """The least and most that the outcome can be on one row."""
    domain = plan.fitted.model.domains[plan.outcome]
    if plan.follows_lives:  # The number of rows may change too.
        return 0.0 if domain.levels or domain.low >= 0 else -math.inf, math.inf
    return (0.0, 1.0) if domain.levels else (domain.low, domain.high)


def figures(
    plan: ResolvedQuestion,
    estimates: Estimates,
    cautions: Cautions,
    rows: list[int],
    blank: list[int],
) -> Iterator[dict[str, Any]]:
    """The five figures of each group, which has that many `rows`, of which some are `blank`.

    Those that a formula leaves undefined are None.
    """
    halves, (low, high) = margins(plan, estimates).T.tolist(), _bounds(plan)
    is_formula = plan.outcome not in plan.fitted.model.mechanisms
    for baseline, delta, sides, count, estimated in zip(
        estimates.baseline.tolist(), estimates.delta.tolist(), halves, rows, blank, strict=True
    ):
        if not math.isfinite(baseline + delta):
            yield dict.fromkeys(("baseline", "intervention", "delta", "delta_pct", "interval"))
            continue
        # Where a formula's input or a changed lever is blank, the effect may be nothing, or double.
        blanks = delta * max(is_formula * estimated / count, cautions.unrecorded)
        below, above = (
            max(math.hypot(side, blanks), cautions.least_margin * abs(delta))
            if math.isfinite(side)
            else 10 * abs(delta)
            for side in sides
        )
        scale = count if plan.aggregation.how == "sum" else 1
        least, most = min(low * scale - baseline, delta), max(high * scale - baseline, delta)
        if plan.direction:
            least, most = (0.0, most) if plan.direction > 0 else (least, 0.0)
            delta = min(max(delta, least), most)
        interval = max(delta - below, least) + 0.0, min(delta + above, most) + 0.0
        yield {
            "baseline": baseline,
            "intervention": baseline + delta,
            "delta": delta + 0.0,
            "delta_pct": 100 * delta / abs(baseline) + 0.0 if baseline else None,
            "interval": None if cautions.unbounded else interval,
        }


def forecast_interval(
    plan: ResolvedQuestion, rows: Ints, baseline: float | None
) -> Interval | None:
    """Where the outcome itself may fall on these future rows, noise included."""
    if baseline is not None and plan.is_simulated:
        return simulated_interval(plan, rows, baseline)
    if baseline is None or (half := forecast_half_width(plan, rows, baseline)) is None:
        return None
    count, (low, high) = len(rows) if plan.aggregation.how == "sum" else 1, _bounds(plan)
    return min(max(baseline - half, low * count), baseline), max(
        min(baseline + half, high * count), baseline
    )


def conclude(
    plan: ResolvedQuestion, estimates: Estimates, method: Method, error: float, cautions: Cautions
) -> Finding:
    (found,) = figures(plan, estimates, cautions, [plan.measured.count], [len(plan.estimated)])
    if found["delta"] is None:
        raise InvalidInput(
            say(
                "The formula of '{outcome}' has no value here, as when it divides by zero.",
                outcome=plan.outcome,
            ),
            code="undefined_outcome",
        )
    cautions.against_record(found["baseline"], found["intervention"])
    spread = None
    if plan.looks_ahead:
        spread = forecast_interval(plan, plan.measured.indices, found["baseline"])
    return finding_of(plan, found, method, error, cautions, spread)


def finding_of(
    plan: ResolvedQuestion,
    found: dict[str, Any],
    method: Method,
    error: float,
    cautions: Cautions,
    spread: Interval | None,
) -> Finding:
    """The finding that has the five figures `found`."""
    variable = plan.fitted.spec.variables[plan.outcome]
    unit, share, warnings = variable.unit, found["delta_pct"], list(cautions.found.values())
    negligible = (
        variable.negligible if plan.question.negligible is None else plan.question.negligible
    )
    verdict = "cannot_tell" if cautions.unknowable else _verdict(found, negligible)
    verdict = "cannot_tell" if verdict == "no_effect" and cautions.is_held else verdict
    display = {
        "baseline": amount(found["baseline"], unit),
        "intervention": amount(found["intervention"], unit),
        "delta": amount(found["delta"], unit, "+") if share is None else percent(share),
    }
    phrase: str = verdict
    (low, high), sign = found["interval"] or (0, 0), "+"
    if not plan.dimensions:
        phrase, (low, high), sign = "forecast" if spread else "recorded", spread or (0, 0), ""
    elif any(warning.code == "no_path" for warning in warnings):
        phrase = "unreached"
    elif found["interval"] is None:
        phrase = "unbounded"
    summary = plan.say(
        SUMMARIES[phrase],
        subject=subject_of(plan),
        baseline=display["baseline"],
        after=display["intervention"],
        delta=amount(abs(found["delta"]), unit),
        percent="" if share is None else say(" ({delta})", delta=display["delta"]),
        low=number(low, sign),
        high=number(high, sign),
    )
    doubts = [warning.detail for warning in warnings if warning.code in EXPLAINED]
    doubts += _held_sentences(plan)
    if trial := _trial(plan, found, negligible, cautions) if verdict == "cannot_tell" else None:
        doubts.append(trial.detail)
    assumptions, said = None, [*amount_sentences(plan), *_lifetime_sentences(plan)]
    if plan.is_forecast:
        assumptions, ended = assumed(plan), ended_entities(plan)
        said += [*forecast_sentences(plan, assumptions), *(one.detail for one in ended)]
        warnings += ended
    summary = translate(SENTENCES, plan.language).join([summary, *said, *doubts])
    return Finding(
        **found,
        outcome=plan.outcome,
        unit=unit,
        rows=plan.measured.count,
        baseline_interval=spread,
        assumed=assumptions,
        trial=trial,
        display={**display},
        verdict=verdict,
        summary=summary,
        method=method,
        approximation_error=error,
        warnings=warnings,
        interpreted=plan.interpreted,
    )


def _trial(
    plan: ResolvedQuestion, found: dict[str, Any], negligible: float | None, cautions: Cautions
) -> ProposedTrial | None:
    """None where the spec must be mended first."""
    if not found["interval"] or any(code == "no_path" for code, _ in cautions.found):
        return None
    half = max(abs(end - found["delta"]) for end in found["interval"])
    error = math.inf if cautions.unknowable or not half else half / standard_errors(plan)
    return propose_trial(
        plan, (found["baseline"], found["delta"], error), negligible, cautions.moves
    )


def _held_sentences(plan: ResolvedQuestion) -> Iterator[str]:
    for name in plan.compared:
        tied = (one for one in plan.fitted.ties.get(name, ()) if one in plan.causes)
        if held := [one for one in tied if one not in plan.compared]:
            yield plan.say(HELD, others=ITEMS.join(held), name=name)


def _lifetime_sentences(plan: ResolvedQuestion) -> Iterator[str]:
    lives = plan.fitted.frame.lifetime
    if follow_up := plan.follow_up:
        words = {"count": f"{plan.measured.count:,}", "steps": f"{follow_up.steps:g}"}
        yield plan.say(AHEAD if follow_up.ahead else WITHIN, **words)
    elif isinstance(lives, Lives) and not plan.changed.isdisjoint(
        plan.fitted.model.lags[lives.outcome]
    ):
        if plan.follows_lives:
            yield plan.say(SURVIVORS)
        elif plan.outcome != lives.outcome:
            yield plan.say(PER_PERIOD)


def _verdict(found: dict[str, Any], negligible: float | None) -> Verdict:
    """Only the user can say how small an effect is none."""
    low, high = found["interval"]
    if low > 0 or high < 0:
        return "increase" if low > 0 else "decrease"
    return "no_effect" if max(-low, high) <= (negligible or 0.0) else "cannot_tell"


def subject_of(plan: ResolvedQuestion) -> str:
    name = plan.outcome
    if plan.language == "zh":
        names = [name, *plan.fitted.spec.variables[name].aliases]
        name = next((alias for alias in names if not alias.isascii()), f" {name} ")
    how, levels = str(plan.aggregation.how), plan.fitted.frame.columns[plan.outcome].levels
    how = "weighted" if plan.aggregation.is_weighted else how
    if how == "quantile":
        level = f"{100 * (plan.aggregation.level or 0):g}"
        return plan.say(SUBJECTS[how], name=name, level=level).strip()
    if len(levels) == 2 and levels != [0, 1] and f"{how}_of_level" in SUBJECTS:
        return plan.say(SUBJECTS[f"{how}_of_level"], name=name, level=str(levels[1])).strip()
    return plan.say(SUBJECTS[how], name=name).strip()


def conclude_late(
    plan: ResolvedQuestion, baseline: float | None, verdict: Verdict, cautions: Cautions
) -> Finding:
    unit = plan.fitted.spec.variables[plan.outcome].unit
    verdict = "cannot_tell" if cautions.unknowable else verdict
    shown = None if baseline is None else amount(baseline, unit)
    return Finding(
        outcome=plan.outcome,
        unit=unit,
        rows=plan.measured.count,
        baseline=baseline,
        intervention=None,
        delta=None,
        delta_pct=None,
        interval=None,
        display={"baseline": shown, "intervention": None, "delta": None},
        verdict=verdict,
        summary=plan.say(LATE_SUMMARIES[verdict], subject=subject_of(plan)),
        method="direction",
        approximation_error=None,
        warnings=[
            *cautions.found.values(),
            Caution(
                code="degraded",
                detail=plan.say(
                    "The deadline passed. Ask again with a longer 'deadline_ms' or fewer rows."
                ),
            ),
        ],
        interpreted=plan.interpreted,
    )


def narrowed(finding: Finding, plan: ResolvedQuestion) -> Finding:
    """The same finding, saying that it ran on the context's safe scope."""
    caution = Caution(code="scope_narrowed", detail=plan.say(SCOPE_NARROWED))
    summary = plan.say(IN_SAFE_SCOPE, summary=finding.summary)
    return finding.model_copy(update={"summary": summary, "warnings": [*finding.warnings, caution]})
