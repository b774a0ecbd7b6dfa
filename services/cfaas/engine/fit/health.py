"""Checks of a fitted model, in business words."""

from collections.abc import Iterator

import numpy as np

from cfaas.engine.fit.checks import Check, check_of
from cfaas.engine.fit.choices import describe_choices
from cfaas.engine.fit.knowledge import check_knowledge
from cfaas.engine.fit.learner import Learner
from cfaas.engine.frame import joint_codes
from cfaas.engine.hidden import owner
from cfaas.engine.wording import number
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints, evenly
from cfaas_compute.diagnostics.placebo import placebo_rate
from cfaas_compute.diagnostics.propensity import PropensityModel
from cfaas_compute.diagnostics.sensitivity import robustness_value
from cfaas_compute.effects.contrast import ResidentModel
from cfaas_compute.effects.rows import values_on
from cfaas_compute.jacobians.sparse import sparse_jacobian
from cfaas_compute.scm.exact import Exact
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.selection import Selection

PROBED_ROWS = 256
"""Enough for a mean effect that is shown as a whole percentage."""
JACOBIAN_ENTRIES = 400_000
LONGEST_MARGIN = 200
"""The sparse Jacobian has an entry for each row and lag, so both bound its size and its time."""


def check_model(
    learner: Learner, propensities: dict[str, PropensityModel], resident: ResidentModel
) -> list[Check]:
    checks = list(_gaps(learner))
    for name in learner.learned:
        checks += check_knowledge(learner, name)
        if not len(learner.learned[name].sample):  # Its regression was of periods, not of rows.
            checks.append(describe_choices(learner, name))
            continue
        checks += [_held_out(learner, name), describe_choices(learner, name)]
        levers = [
            lever
            for lever in learner.frame.spec.named("lever")
            if lever in learner.factual.model.lags[name] and lever != name
        ]
        if levers:
            checks.append(_placebo(learner, name, levers[0]))
        checks += [
            _sensitivity(learner, resident, name, lever, propensities.get(lever))
            for lever in levers
            if lever not in learner.learned[name].strengths
        ]
        checks += [check for lever in levers if (check := _margin(learner, resident, name, lever))]
    return checks


def recheck_table(learner: Learner, earlier: list[Check]) -> list[Check]:
    """For a refit that kept its mechanisms, whose `earlier` checks then stand."""
    return [*_gaps(learner), *(check for check in earlier if "outcome" in check)]


def _gaps(learner: Learner) -> Iterator[Check]:
    frame, grid = learner.frame, learner.grid
    for name, missing in frame.missing.items():
        if name not in frame.columns:
            continue
        detail = say(
            "{name} is missing on {count:,} of {rows:,} rows.",
            name=name,
            count=missing.sum(),
            rows=frame.rows,
        )
        status = "green" if missing.mean() < 0.2 else "amber"
        yield check_of("missing_values", status, detail, variable=name, value=int(missing.sum()))
    if frame.calendar:
        first, last = np.full(grid.units, frame.calendar.past), np.zeros(grid.units, int)
        np.minimum.at(first, grid.unit, grid.step)
        np.maximum.at(last, grid.unit, grid.step)
        cells = joint_codes([grid.step, grid.unit], frame.rows) if frame.spec.transactions else None
        filled = frame.rows if cells is None else int(cells.max()) + 1
        if gaps := int((last - first + 1).sum()) - filled:
            detail = say(
                "{gaps:,} steps have no row. Lags count them as ordinary steps.", gaps=gaps
            )
            yield check_of(
                "gaps", "green" if gaps < frame.rows / 4 else "amber", detail, value=gaps
            )
        if short := int(np.count_nonzero(last - first + 1 < frame.calendar.past)):
            detail = say(
                "{short:,} of {units:,} entities start late or end early.",
                short=short,
                units=grid.units,
            )
            yield check_of("unequal_lengths", "green", detail, value=short)


def _naive_guesses(learner: Learner, name: str, rows: Ints) -> dict[str, Floats]:
    values, grid = learner.values[name], learner.grid
    guesses: dict[str, Floats] = {
        say("guessing the average"): np.full(len(rows), values[rows].mean())
    }
    if learner.frame.calendar and grid.step[-1] * grid.units < 20 * len(values):
        lags = {1: say("repeating the last value")} | {
            round(period): say("repeating the last cycle") for period in learner.periods[:1]
        }
        tracks = grid.tracks(np.arange(len(values)), max(lags))
        for lag, words in lags.items():
            guesses[words] = np.nan_to_num(tracks.earlier(values, lag)[rows], nan=values.mean())
    return guesses


def _held_out(learner: Learner, name: str) -> Check:
    learned = learner.learned[name]
    recorded = learner.values[name][learned.sample]

    def error(guess: Floats) -> float:
        return float(np.sqrt(np.mean((recorded - guess) ** 2)))

    guesses = _naive_guesses(learner, name, learned.sample)
    naive = min(guesses, key=lambda words: error(guesses[words]))
    ratio = error(learned.held_out) / error(guesses[naive]) if error(guesses[naive]) else 1.0
    return check_of(
        "held_out_error",
        "green" if ratio < 0.99 else "amber" if ratio < 1.25 else "red",
        say(
            "On rows that it had not seen, the model's error in {name} is {ratio:.0%} of that of"
            " {naive}.",
            name=owner(name),
            ratio=ratio,
            naive=naive,
        ),
        outcome=owner(name),
        value=ratio,
        link=learned.mechanism.link.curve,
        families=learned.families,
    )


def _residuals(learner: Learner, name: str) -> tuple[Ints, Floats]:
    learned = learner.learned[name]
    order = np.argsort(learned.sample)
    return learned.sample[order], (learner.values[name][learned.sample] - learned.held_out)[order]


def _placebo(learner: Learner, name: str, lever: str) -> Check:
    rows, residuals = _residuals(learner, name)
    rate = placebo_rate(
        residuals, learner.values[lever][rows], np.arange(len(rows)) * 40 // len(rows)
    )
    return check_of(
        "placebo",
        "green" if rate <= 0.2 else "amber" if rate <= 0.4 else "red",
        say(
            "A made-up lever seemed to move {name} in {rate:.0%} of trials. Chance gives about 5%.",
            name=owner(name),
            rate=rate,
        ),
        outcome=owner(name),
        value=rate,
    )


def _margin(learner: Learner, resident: ResidentModel, name: str, lever: str) -> Check | None:
    """What one more unit of a lever did on the latest rows, for people to hold against sense."""
    factual, stop = resident.table.factual, learner.frame.rows
    max_lag, unknown = factual.model.lags[name][lever], lever in learner.collinear_inputs[name]
    if unknown or factual.model.domains[lever].levels or max_lag > LONGEST_MARGIN:
        return None
    if not resident.series.covers(name, {lever}):
        return None
    rows = slice(max(stop - JACOBIAN_ENTRIES // (max_lag + 1), 0), stop)
    jacobian = sparse_jacobian(resident.table, resident.series, name, lever, rows)
    step = factual.panel.step[rows]
    played_out = step <= max(step[-1] - max_lag, step[0])
    at_once = float(jacobian.diagonal()[played_out].mean())
    total = float(jacobian.sum(axis=0)[played_out].mean())
    detail = say(
        "One more unit of {lever} changes {name} by {total} on average",
        lever=lever,
        name=owner(name),
        total=number(total, "+"),
    )
    detail += say(", {at_once} of it at once.", at_once=number(at_once, "+")) if max_lag else "."
    figures = {"outcome": owner(name), "lever": lever, "value": total, "at_once": at_once}
    return check_of("marginal_effect", "green", detail, **figures)


def _sensitivity(
    learner: Learner,
    resident: ResidentModel,
    name: str,
    lever: str,
    propensity: PropensityModel | None,
) -> Check:
    about = {"outcome": owner(name), "lever": lever}
    values = learner.values[lever]
    if (partner := learner.collinear_inputs[name].get(lever)) is not None or not np.ptp(values):
        cause = (
            say("only ever moved with {partner}", partner=partner)
            if partner
            else say("never moved")
        )
        return check_of(
            "sensitivity",
            "red",
            say("{lever} {cause}, so its effect is unknown.", lever=lever, cause=cause),
            **about,
        )
    factual, everything = learner.factual, Selection(slice(0, len(values)))
    rows = evenly(everything.count, PROBED_ROWS)
    if factual.model.domains[lever].levels:
        counts = np.bincount(values.astype(int))
        usual, other = np.argsort(-counts, kind="stable")[:2]
        actions = [Action(lever, "set", float(level), everything) for level in (usual, other)]
        chance = (
            propensity.expected[other].clip(0, 1) if propensity else counts[other] / len(values)
        )
        spread = float(np.sqrt(np.mean(chance * (1 - chance))))
    else:
        assert propensity is not None
        actions = [
            Action(lever, "shift", float(side * propensity.residual_sd), everything)
            for side in (-0.5, 0.5)
        ]
        spread = 1.0
    low, high = (
        values_on(
            resident.table,
            resident.series if resident.series.covers(name, {lever}) else Exact(factual.model),
            Scenario(((a,),)),
            name,
            rows,
        )
        for a in actions
    )
    value = robustness_value(
        float(np.nanmean(high - low)), spread, float(_residuals(learner, name)[1].std())
    )
    return check_of(
        "sensitivity",
        "green" if value >= 0.1 else "amber",
        say(
            "To erase the effect of {lever} on {name}, an unmeasured cause would have to explain"
            " {value:.0%} of what is still unexplained in both.",
            lever=lever,
            name=owner(name),
            value=value,
        ),
        value=value,
        **about,
    )
