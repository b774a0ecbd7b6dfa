"""Checks of what a spec says beyond its table: its graph, instruments, directions and spillover."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from cfaas.engine.fit.checks import Check, check_of
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fit.rivals import elasticities, rival_names
from cfaas.engine.fit.specifying import acts
from cfaas.engine.hidden import owner
from cfaas.messages import ITEMS, say
from cfaas_compute.arrays import Floats, evenly
from cfaas_compute.diagnostics.independence import dependence, ties
from cfaas_compute.fit.design import Input
from cfaas_compute.fit.groups import series_of
from cfaas_compute.fit.instruments import WEAK
from cfaas_compute.fit.noise import clusters_of

SIGNIFICANCE = 0.01
"""Over all the tests of one outcome."""
SMALLEST_CORRELATION = 0.05
CLOSE = 0.8
"""A partial correlation from which two variables are closely tied."""
AGAINST = 3.0
"""In standard errors."""
TESTED_ROWS = 20_000


def check_knowledge(learner: Learner, name: str) -> Iterator[Check]:
    learned, outcome = learner.learned[name], owner(name)
    for lever, strength in learned.strengths.items():
        words = {"lever": lever, "strength": strength}
        detail = say(
            "The instruments of {lever} have an F of {strength:.1f}, which is enough.", **words
        )
        if strength < WEAK:
            detail = say(
                "The instruments of {lever} have an F of {strength:.1f}, and need 10. Add rows or a"
                " stronger instrument, or run a trial.",
                **words,
            )
        status = "red" if strength < WEAK else "green"
        yield check_of("instrument", status, detail, outcome=outcome, lever=lever, value=strength)
    if learned.against > AGAINST:
        detail = say(
            "The table moves {name} against a declared 'direction', by {errors:.0f} standard"
            " errors."
            " The model keeps to the direction. Look for a condition that is missing.",
            name=outcome,
            errors=learned.against,
        )
        yield check_of("direction", "amber", detail, outcome=outcome, value=learned.against)
    if len(learned.sample):
        yield from _independences(learner, name)
    yield from _spillovers(learner, name)


def _independences(learner: Learner, name: str) -> Iterator[Check]:
    """A variable that is neither a parent nor a consequence must tell nothing more."""
    spec, factual, outcome = learner.frame.spec, learner.factual, owner(name)
    lags, inputs = factual.model.lags, learner.learned[name].inputs
    used = {owner(item.name) for item in inputs} | {learner.frame.caps.get(outcome), spec.duration}
    # What moves an instrumented cause is tied to its control, whether or not it acts otherwise.
    used.update(*(lags[cause] for cause in spec.instrumented(outcome)))
    instruments, order = spec.instruments_of(outcome), [*map(owner, learner.learned)]
    others = [
        n
        for n in (*spec.named("lever", "condition"), *order[: order.index(outcome)])
        if acts(spec, n)
    ]
    others = [n for n in others if n not in {*used, *instruments} and name not in lags[n]]
    others = [n for n in others if not spec.variables[n].formula]
    others += instruments * (len(instruments) > len(learner.learned[name].strengths))
    if not others or spec.variables[outcome].role != "outcome":
        return
    rows = np.sort(learner.learned[name].sample)
    series = [(n, its[rows]) for n in dict.fromkeys(others) for its in _series(learner, n)]
    given = [its[rows] for item in inputs if not item.only_modifies for its in series_of(item)]
    given.append(factual.linear_predictors[name][rows])
    unit = factual.panel.unit[rows] * (
        len(factual.model.mechanisms[name].nuisance.entity_effects) > 1
    )
    tested = np.array([its for _, its in series]).reshape(-1, len(rows))
    if not len(tested):
        return
    parts = np.array(given), unit, clusters_of(factual.panel, rows)
    correlations, scores = np.abs(dependence(factual.residuals(name)[rows], tested, *parts))
    fails = (scores > -ndtri(SIGNIFICANCE / 2 / len(scores))) & (
        correlations > SMALLEST_CORRELATION
    )
    failed = list(dict.fromkeys(series[at][0] for at in np.argsort(-scores) if fails[at]))
    if invalid := [one for one in failed if one in instruments]:
        detail = say(
            "The instruments {names} disagree about {name}, so one of them reaches it by another"
            " way. Remove the one that you trust least.",
            names=ITEMS.join(instruments),
            name=outcome,
        )
        yield check_of("independence", "red", detail, outcome=outcome, variables=instruments)
    for other in (one for one in failed if one not in invalid):
        detail = say(
            "The spec says that {other} does not act on {name}, but the table ties them. Add it to"
            " the 'parents' of {name}, or add a condition that drives both.",
            other=other,
            name=outcome,
        )
        yield check_of("independence", "amber", detail, outcome=outcome, variables=[other])
    if not failed:
        names = list(dict.fromkeys(others))
        detail = say(
            "As the spec implies, these tell nothing more about {name}: {names}.",
            name=outcome,
            names=ITEMS.join(names),
        )
        yield check_of("independence", "green", detail, outcome=outcome, variables=names)


def _series(learner: Learner, name: str) -> list[Floats]:
    is_category = learner.frame.columns[name].kind == "category"
    return series_of(Input(name, learner.values[name], is_category=is_category))


def _spillovers(learner: Learner, name: str) -> Iterator[Check]:
    spec, outcome = learner.frame.spec, owner(name)
    # Each figure is one member's, and `privacy` may forbid showing that.
    if (declared := spec.variables[outcome].spillover) is None or spec.privacy:
        return
    for lever in declared.levers:
        matrix = elasticities(learner.factual, name, rival_names(outcome, lever))
        own = float(np.diag(matrix).mean())
        cross = float(matrix.sum(axis=1).mean()) - own
        detail = say(
            "With 1% more {lever}, a {across}'s {name} changes by {own:+.2f}% on average. With 1%"
            " more for all its rivals, it changes by {cross:+.2f}%.",
            lever=lever,
            across=declared.across,
            name=outcome,
            own=own,
            cross=cross,
        )
        about = {"outcome": outcome, "lever": lever, "value": cross}
        levels = learner.frame.columns[declared.across].levels
        yield check_of(
            "spillover",
            "green",
            detail,
            **about,
            levels=levels,
            elasticities=matrix.round(4).tolist(),
        )


def find_ties(learner: Learner) -> dict[str, list[str]]:
    """For each lever, the recorded numbers that move closely with it, whatever the others do."""
    spec, frame = learner.frame.spec, learner.frame
    names = [
        name
        for name in spec.named("lever", "condition")
        if acts(spec, name) and name not in learner.nodes and frame.columns[name].kind != "category"
    ]
    rows = evenly(frame.rows, TESTED_ROWS)
    if not 1 < len(names) < len(rows) / 5:
        return {}
    unit = learner.grid.unit[rows] * (learner.grid.units < len(rows) / 2)
    close = np.abs(ties(np.array([learner.values[name][rows] for name in names]), unit)) > CLOSE
    found = {
        name: [names[at] for at in np.flatnonzero(its)]
        for name, its in zip(names, close, strict=True)
    }
    return {name: its for name, its in found.items() if its and name in spec.named("lever")}
