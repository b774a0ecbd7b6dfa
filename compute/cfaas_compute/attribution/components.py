"""A learned outcome, row by row, as the parts that an explanation names.

    y = link.mean(inputs + calendar + entity + line + drift) + events + noise

`inputs` is the response, with what the outcome's own lags carry on from earlier steps. The fit's
own level bends to any shock, so the level is fitted again here: smoothly, and without the events.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.events.outcome_effects import EventEffects
from cfaas_compute.scm.factual import Factual, formula_values, response_on
from cfaas_compute.scm.model import DistributedLag, Formula, Mechanism, Spillover
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import Observations, by_unit

LONGEST_ECHO = 200
"""Steps. What an outcome's own lags carry further than this counts as its noise."""
FADED = 1e-3
STEPS_FOR_A_BEND, MOST_BENDS = 30, 8
"""So that the trend takes little of a shock, even at the table's end."""
ROUNDS = 12
MOST_PERSISTENCE = 0.9


@dataclass(frozen=True, eq=False)
class Components:
    """Each array is [rows]."""

    terms: dict[str, Floats]
    """Of the linear predictor: inputs, calendar, entity, line and drift."""
    errors: dict[str, float]
    """For all but the inputs, the standard error of a difference of two rows, in y's unit."""
    impulse: Floats  # [1 + draw, lag]: how a move of the response echoes, and its deviations
    events: EventEffects | None
    gain: Floats
    """What an event's effect of 1 adds."""


@dataclass(frozen=True, eq=False)
class World:
    """Recorded rows, or the same rows as a forecast saw them."""

    factual: Factual
    components: dict[str, Components]
    unforeseen: frozenset[int] = frozenset()
    """The events that its rows lack, from the step `origin` on."""
    origin: int = 0

    def mean(self, name: str, predictor: Floats) -> Floats:
        domain = self.factual.model.domains[name]
        return (
            self.factual.model.mechanisms[name].link.mean(predictor).clip(domain.low, domain.high)
        )

    def predictor(self, name: str, rows: Ints | slice) -> Floats:
        return np.asarray(sum(its[rows] for its in self.components[name].terms.values()))

    def seasonal(self, name: str, rows: Ints) -> Floats:
        """The course that the calendar, the entities and a straight trend alone would give."""
        node = self.factual.model.nodes.get(name)
        if isinstance(node, Mechanism):
            terms = self.components[name].terms
            course = sum(terms[one][rows] for one in ("calendar", "entity", "line"))
            return self.mean(name, np.asarray(course + self._means[name]))
        if isinstance(node, Formula):
            panel = Panel(*(np.zeros(len(rows), int),) * 2, 1)
            inputs = Observations(panel, {one: self.seasonal(one, rows) for one in node.inputs})
            return formula_values(node, self.factual.model.domains[name], inputs)
        return np.full(len(rows), self.factual.values[name].mean())

    @cached_property
    def _means(self) -> dict[str, float]:
        return {name: its.terms["inputs"].mean() for name, its in self.components.items()}

    def foreseen(
        self, roots: dict[str, Floats], origin: int, unforeseen: frozenset[int], outcome: str
    ) -> "World":
        """From the step `origin` on: with other `roots`, no noise, and fewer events."""
        factual, panel, model = self.factual, self.factual.panel, self.factual.model
        values, components = factual.values | roots, dict(self.components)
        everything, data = np.arange(factual.rows), Observations(panel, values)
        ahead = slice(panel.between(origin, origin).start, factual.rows)
        for name in (one for one in model.order if one in model.lags[outcome]):
            node = model.nodes[name]
            if isinstance(node, DistributedLag):
                tracks = panel.tracks(everything, node.max_lag)
                values[name] = node.carried(values[node.source], tracks)
            elif isinstance(node, Spillover):
                values[name] = node.spilled(values, panel)
            elif isinstance(node, Formula):
                values[name] = formula_values(node, model.domains[name], data)
            else:
                its, move = components[name], np.zeros(factual.rows)
                move[ahead] = response_on(node, data, ahead) - factual.responses[name][ahead]
                move[:] = _echoed(panel, its.impulse[0], move)
                components[name] = replace(
                    its, terms=its.terms | {"inputs": its.terms["inputs"] + move}
                )
                mean = self.mean(name, self.predictor(name, ahead) + move[ahead])
                mean += _added(panel, its.events, its.gain, unforeseen)[ahead]
                values[name] = np.r_[factual.values[name][: ahead.start], mean]
        return World(replace(factual, values=values), components, unforeseen, origin)


def decompose(
    name: str,
    mechanism: Mechanism,
    data: Observations,
    response: Floats,
    known: Flags,
    events: EventEffects | None,
    gain: Floats,
) -> Components:
    """`known` marks the rows to fit the level to."""
    panel, nuisance, link = data.panel, mechanism.nuisance, mechanism.link
    impulse = _impulse(mechanism)
    pairs = zip(nuisance.terms, nuisance.coefficients, strict=True)
    seasons = [pair for pair in pairs if pair[0].kind == "calendar"]
    seasonal = nuisance._replace(
        terms=tuple(term for term, _ in seasons),
        coefficients=tuple(its for _, its in seasons),
        lag_coefficients=np.zeros(0),
    )
    calendar = seasonal.parts(data, name, link).get("calendar", np.zeros(len(known)))
    terms = {
        "inputs": _echoed(panel, impulse[0], response),
        "calendar": _echoed(panel, impulse[0], calendar),
    }

    calm = data.values[name] - _added(panel, events, gain, frozenset())
    unit = panel.unit if len(nuisance.entity_effects) > 1 else np.zeros_like(panel.unit)
    level, bends = _fit_level(
        mechanism, panel, unit, calm, terms["inputs"] + terms["calendar"], known
    )
    terms |= level

    noise = np.where(known, calm - link.mean(np.asarray(sum(terms.values()))), np.nan)
    variance = np.nanmean(noise**2)
    if bends:
        products = noise * panel.tracks(np.arange(len(noise)), 1).earlier(noise, 1)
        kept = np.clip(np.nansum(products) / (np.nansum(noise**2) + 1e-300), 0, MOST_PERSISTENCE)
        variance *= (1 + kept) / (1 - kept)
    # A fitted value's mean variance is σ² · columns / rows.
    columns = {"calendar": sum(term.size for term, _ in seasons), "entity": int(unit.max()) + 1}
    columns |= {"line": 1, "drift": bends}
    errors = {one: float(np.sqrt(2 * variance * its / known.sum())) for one, its in columns.items()}
    return Components(terms, errors, impulse, events, gain)


def _impulse(mechanism: Mechanism) -> Floats:
    """ψ = 1 / (1 - φ(L)), and in each draw δψ = δφ(L) / (1 - φ(L))²."""
    pulse = np.eye(1, min(mechanism.max_lag, LONGEST_ECHO) + 1)[0]
    polynomial = np.r_[1.0, -mechanism.ar_coefficients]
    point = lfilter([1.0], polynomial, pulse)
    twice = lfilter([1.0], polynomial, point)
    drawn = [np.convolve(np.r_[0, its], twice)[: len(point)] for its in mechanism.ar_draws.T]
    return np.array([point, *drawn])[:, : np.flatnonzero(np.abs(point) > FADED)[-1] + 1]


def _echoed(panel: Panel, impulse: Floats, values: Floats) -> Floats:
    """A step that has no row counts as its entity's mean."""
    if len(impulse) == 1:
        return values
    usual = (np.bincount(panel.unit, values) / np.bincount(panel.unit).clip(1))[panel.unit]
    tracks = panel.tracks(np.arange(len(values)), len(impulse))
    return np.asarray(tracks.convolve(impulse, values - usual) + impulse.sum() * usual)


def _added(
    panel: Panel, events: EventEffects | None, gain: Floats, left_out: frozenset[int]
) -> Floats:
    if events is None or not events.effects:
        return np.zeros(len(gain))
    weights = np.ones(max(events.effects) + 1)
    weights[[*left_out.intersection(events.effects)]] = 0
    total = events.total(int(panel.step[-1]) + 1, weights)
    echoed = lfilter([1.0], np.r_[1.0, -events.scale.ar_coefficients], total, axis=0)
    return np.asarray(gain * echoed[panel.step, events.scale.series[panel.unit]])


def _fit_level(
    mechanism: Mechanism, panel: Panel, unit: Ints, values: Floats, offset: Floats, known: Flags
) -> tuple[dict[str, Floats], int]:
    """Each entity's level and a broken line in time, by backfitting Fisher scoring steps."""
    link, step, steps = mechanism.link, panel.step, int(panel.step[-1]) + 1
    bends = int(np.clip(steps // STEPS_FOR_A_BEND, 1, MOST_BENDS)) if steps > 1 else 0
    time = np.linspace(0, bends, steps)
    hats = np.maximum(1 - np.abs(time - np.arange(bends + 1)[:, None]), 0)  # [knot, step]
    size = by_unit(mechanism.nuisance.entity_sizes, panel.unit)
    counts = np.bincount(unit, known).clip(1)
    start = link.score(np.bincount(unit, values * known) / counts)
    level, trend = start - np.bincount(unit, offset * known) / counts, np.zeros(steps)

    def working() -> tuple[Floats, Floats]:
        predictor = offset + level[unit] + size * trend[step]
        return known * (values - link.mean(predictor)), known * link.slope(predictor)

    largest = np.inf if link.curve == "identity" else 1.0
    for _ in range(ROUNDS):
        residual, weight = working()
        move = np.bincount(unit, residual) / (np.bincount(unit, weight) + 1e-300)
        level += move.clip(-largest, largest)
        residual, weight = working()
        information = hats * np.bincount(step, weight * size**2, steps) @ hats.T
        score = hats @ np.bincount(step, residual * size, steps)
        trend += np.linalg.lstsq(information, score)[0].clip(-largest, largest) @ hats
    line = np.polyval(np.polyfit(time, trend, 1), time) if bends else trend
    centre = line.mean()
    terms = {"entity": level[unit] + size * centre, "line": size * (line - centre)[step]}
    return terms | {"drift": size * (trend - line)[step]}, bends
