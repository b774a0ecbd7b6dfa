"""What a forecast adds to an answer: its interval, what it assumed, and who it leaves out."""

from collections import defaultdict

import numpy as np
from scipy.special import stdtrit

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.sentences import ASSUMPTIONS
from cfaas.messages import CLAUSES, ITEMS, say
from cfaas.schemas.answer import Assumed, Caution, Source
from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.effects.grouping import Grouping
from cfaas_compute.scm.resident import STEP

MOST_FORECAST_INTERVALS = 500
"""Each is worked out from its own past errors, so more groups than this go without."""
NAMED = 4
"""A summary names this many variables of each kind, and counts the others."""


def forecast_half_width(plan: ResolvedQuestion, rows: Ints, baseline: float) -> float | None:
    """Half the 95% interval of the figure on some rows. None if all of them are recorded."""
    frame = plan.fitted.frame
    ahead = rows[rows >= frame.rows]
    if not (len(ahead) and plan.fitted.forecast and frame.calendar):
        return None
    scale = 1 if plan.aggregation.how == "sum" else len(rows)
    recorded = np.nansum(plan.fitted.factual.values[plan.outcome][rows[rows < frame.rows]])
    return half_width_of_sum(plan, plan.outcome, ahead, baseline * scale - float(recorded)) / scale


def half_width_of_sum(plan: ResolvedQuestion, name: str, ahead: Ints, total: float) -> float:
    """Of an outcome that is forecast to add up to `total` on some future rows."""
    frame, grid, forecast = plan.fitted.frame, plan.fitted.factual.panel, plan.fitted.forecast
    assert forecast is not None and frame.calendar is not None
    return forecast.errors[name].half_width(
        grid.step[ahead] - frame.calendar.past,
        frame.continuing.searchsorted(grid.unit[ahead]),
        total,
        _known_share(plan, name, ahead),
    )


def simulated_interval(
    plan: ResolvedQuestion, rows: Ints, baseline: float
) -> tuple[float, float] | None:
    """From the baseline's paths. Those of a forecast hold the error of its level already."""
    if not plan.follow_up and rows.max() < plan.fitted.frame.rows:
        return None
    simulator, arm = plan.simulator, plan.arms[0]
    paths = plan.aggregation.on_paths(simulator, arm, rows=rows)
    if len(paths) > DRAWS and not plan.follow_up:
        low, high = np.nanquantile(paths, [0.025, 0.975]).tolist()
        return min(low, baseline), max(high, baseline)
    variance = np.nanvar(paths) * len(paths) / max(len(paths) - 1, 1)
    if plan.follow_up:
        drawn = simulator.figures(plan.arms, plan.aggregation.statistics, Grouping((), 1))[0]
        errors = (
            np.sum(its.deviations**2) / (its.paths.mean() ** 2 + 1e-300) for its in drawn.values()
        )
        variance += baseline**2 * sum(errors)
    half = float(stdtrit(max(len(paths), DRAWS // 4), 0.975) * np.sqrt(variance))
    return max(baseline - half, 0 if np.nanmin(paths) >= 0 else -np.inf), baseline + half


def _known_share(plan: ResolvedQuestion, measured: str, ahead: Ints) -> float:
    """Of the variance that levers and conditions give the outcome."""
    factual, names = plan.fitted.factual, {one.name for one in plan.arms[0].stages[0]}
    given = {name: _given(plan, name, ahead)[1].mean() for name in names}
    shares = [
        sum(share * given.get(name, 0) for name, share in its.shares.items())
        for outcome, its in factual.averaged.items()
        if outcome in factual.model.lags[measured] and its.shares
    ]
    return min(shares, default=0.0)


def _given(plan: ResolvedQuestion, name: str, ahead: Ints) -> tuple[Floats, Flags]:
    """A variable on future rows as `outlook` and `assume` have it, and where they set it."""
    fitted, grid = plan.fitted, plan.fitted.factual.panel
    assert fitted.forecast is not None
    place, chances = ahead - fitted.frame.rows, fitted.forecast.chances.get(name)
    values = fitted.factual.values[name][ahead] if chances is None else chances[place]
    is_given = np.zeros(len(ahead), bool)
    for action in (one for one in plan.arms[0].stages[0] if one.name == name):
        span, amount = action.on.span, np.asarray(action.amount, float)
        if amount.ndim == 2:
            amount = amount.ravel()[place]
        elif amount.ndim:
            amount = amount.take(grid.step[ahead] - grid.step[span.start], mode="clip")
        acted = (ahead >= span.start) & (ahead < span.stop) & ~np.isnan(amount)
        values, is_given = np.where(acted, amount, values), is_given | acted
    return values, is_given


def assumed(plan: ResolvedQuestion) -> dict[str, Assumed]:
    """Each lever and condition, on the question's future rows."""
    fitted, rows, found = plan.fitted, plan.measured.indices, {}
    ahead = rows[rows >= fitted.frame.rows]
    for name in fitted.spec.named("lever", "condition") if len(ahead) else ():
        if (
            name in (*fitted.spec.entities, *fitted.model.nodes)
            or name not in fitted.factual.values
        ):
            continue
        values, column = _given(plan, name, ahead)[0], fitted.frame.columns[name]
        found[name] = its = Assumed(mean=float(values.mean()), source=_source(plan, name))
        if name in fitted.spec.amounts:
            its.sum = float(values.sum())
        if column.kind == "category":
            level = column.levels[np.bincount(values.round().astype(int)).argmax()]
            is_shown = level in fitted.shown_catalog.columns[name].levels
            its.mean, its.level = None, level if is_shown else None
    return found


def _source(plan: ResolvedQuestion, name: str) -> Source:
    assume, forecast = plan.question.assume or {}, plan.fitted.forecast
    assert forecast is not None
    records = assume if isinstance(assume, list) else [assume]
    if any(record.get(name) is not None for record in records):
        return "assume"
    if plan.fitted.spec.variables[name].role == "condition":
        return "forecast" if forecast.sources[name] == "usual" else forecast.sources[name]
    outlook = plan.question.outlook or "usual"
    return forecast.sources[name] if outlook == "usual" else outlook


def forecast_sentences(plan: ResolvedQuestion, found: dict[str, Assumed]) -> list[str]:
    """For the summary: which rows are forecast, and what was assumed of the outcome's causes."""
    causes = plan.fitted.model.lags[plan.outcome]
    names: dict[str, list[str]] = defaultdict(list)
    for name, its in found.items():
        if name in causes and its.source in ASSUMPTIONS:
            names[its.source].append(name)
    clauses = [say(text, names=_listed(names[k])) for k, text in ASSUMPTIONS.items() if names[k]]
    sentences, rows = [], plan.measured.indices
    if 0 < (ahead := int((rows >= plan.fitted.frame.rows).sum())) < len(rows):
        sentences.append(
            plan.say("{ahead:,} of its {rows:,} rows are forecast.", ahead=ahead, rows=len(rows))
        )
    if clauses:
        sentences.append(plan.say("It assumes {clauses}.", clauses=CLAUSES.join(clauses)))
    return sentences


def _listed(names: list[str]) -> str:
    if len(names) <= NAMED:
        return ITEMS.join(names)
    first = ITEMS.join(names[: NAMED - 1])
    return say("{names} and {count} more", names=first, count=len(names) - NAMED + 1)


def ended_entities(plan: ResolvedQuestion) -> list[Caution]:
    """A warning, if the question's `where` would have chosen entities that have ended."""
    fitted, rows = plan.fitted, plan.fitted.last_rows_of_ended
    if len(rows) and fitted.spec.privacy:
        # A name, a count, or whether a filter matches one could each tell of a single subject.
        detail = plan.say("The forecast leaves out any entity that has stopped having rows.")
        return [Caution(code="entities_ended", detail=detail)]
    for one in plan.chosen.filters:
        if one.key != STEP:
            rows = rows[one.edges.searchsorted(one.values[rows], "right") % 2 == 1]
    if not len(rows):
        return []
    frame, values = fitted.frame, fitted.factual.values
    names = [
        "/".join(str(frame.level(name, values[name][row])) for name in fitted.spec.entities)
        for row in rows[: NAMED + 1]
    ]
    listed = _listed(names + [""] * (len(rows) - len(names)))
    detail = plan.say("The forecast leaves out {names}, whose rows have ended.", names=listed)
    return [Caution(code="entities_ended", detail=detail)]
