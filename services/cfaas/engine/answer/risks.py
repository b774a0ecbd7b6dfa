"""What a simulation adds to an answer: lost demand, survival, and the outcome's distribution."""

import numpy as np
from scipy.special import stdtrit

from cfaas.engine.answer.ahead import WHOLE
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.simulated import SimulatedEstimator
from cfaas.engine.hidden import LOST, hidden, owner
from cfaas.engine.privacy import has_tails
from cfaas.engine.wording import amount, number
from cfaas.messages import SENTENCES, translate
from cfaas.schemas.answer import Distribution, Finding, Lost, Survival
from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.simulation.statistics import Statistic

LEVELS = np.r_[0.01, 0.025, np.arange(1, 20) / 20, 0.975, 0.99]
MOST_STEPS = 120


def add_risks(finding: Finding, plan: ResolvedQuestion, estimator: SimulatedEstimator) -> None:
    causes = plan.fitted.model.lags[plan.outcome]
    capped = [name for name in reversed(plan.fitted.model.order) if name in plan.fitted.frame.caps]
    if name := next((name for name in capped if name in causes), None):
        finding.lost = _lost(plan, estimator, name)
        said = [finding.summary, _lost_sentence(plan, finding.lost)]
        finding.summary = translate(SENTENCES, plan.language).join(said)
    if plan.follow_up:
        finding.survival = _survival(plan, plan.follow_up.steps)
    elif plan.question.output_format == "full":
        finding.distribution = _distribution(plan)


def _lost(plan: ResolvedQuestion, estimator: SimulatedEstimator, name: str) -> Lost:
    lost = hidden(name, LOST)
    totals = estimator.totals(plan.arms[1], {lost: Statistic("sum")}, WHOLE, np.ones(1, int))[lost]
    before, after = totals.before[0], totals.after[0]

    def interval(drawn: Floats) -> tuple[float, float]:
        half = stdtrit(DRAWS, 0.975) * np.linalg.norm(drawn - drawn[0])
        return float(drawn[0] - half), float(drawn[0] + half)

    low, high = interval(before)
    return Lost(
        outcome=name,
        baseline=before[0],
        intervention=after[0],
        delta=after[0] - before[0],
        delta_pct=100 * (after[0] / before[0] - 1) if before[0] else None,
        interval=interval(after - before),
        baseline_interval=(max(low, 0), high),
    )


def _lost_sentence(plan: ResolvedQuestion, lost: Lost) -> str:
    unit, cap = plan.fitted.spec.variables[lost.outcome].unit, plan.fitted.frame.caps[lost.outcome]
    words = {
        "name": lost.outcome,
        "cap": cap if isinstance(cap, str) else number(cap),
        "baseline": amount(lost.baseline or 0.0, unit),
    }
    if not plan.dimensions:
        return plan.say("The cap on {name}, {cap}, turns away {baseline} in total.", **words)
    return plan.say(
        "The cap on {name}, {cap}, turns away {baseline} in total, and {after} with the change.",
        after=amount(lost.intervention or 0.0, unit),
        **words,
    )


def _survival(plan: ResolvedQuestion, length: float) -> list[Survival]:
    steps = np.linspace(0, length, int(np.clip(length, 1, MOST_STEPS)) + 1)
    steps = np.unique(np.rint(steps)) if length % 1 == 0 else np.linspace(0, length, MOST_STEPS + 1)
    curves = []
    for arm in plan.arms:
        life, weights, _ = plan.simulator.lifetimes(plan.simulator.rollout(arm))
        life, weights = (its.ravel() for its in np.broadcast_arrays(life, weights))
        ended = np.bincount(steps.searchsorted(life), weights, len(steps) + 1)
        curves.append(1 - np.cumsum(ended)[:-1] / weights.sum())
    return [
        Survival(step=step, baseline=before, intervention=after)
        for step, before, after in zip(steps, *curves, strict=True)
    ]


def _distribution(plan: ResolvedQuestion) -> Distribution | None:
    """Of the outcome or, where that is a test such as `load > 100`, of what it tests."""
    fitted, name, simulator = plan.fitted, plan.outcome, plan.simulator
    if np.isin(fitted.factual.values[name][: fitted.frame.rows : 7], (0, 1)).all():
        learned = [one for one in fitted.noises if one in fitted.model.lags[name]]
        if not learned:
            return None
        name = owner(learned[-1])
    levels = LEVELS[[has_tails(fitted.selector, plan.measured.indices, its) for its in LEVELS]]
    found = []
    for arm in plan.arms:
        values, weights, _ = simulator.outcomes(simulator.rollout(arm), name)
        values, weights = (its.ravel() for its in np.broadcast_arrays(values, weights))
        kept = ~np.isnan(values)
        found.append(
            np.quantile(values[kept], levels, weights=weights[kept], method="inverted_cdf")
        )
    before, after = (its.tolist() for its in found)
    return Distribution(outcome=name, levels=levels.tolist(), baseline=before, intervention=after)
