"""A gap between some rows and a reference, traced to its sources."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.answer.aggregation import Aggregation
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.usual import Usual
from cfaas.engine.explanations.worlds import finder_of, world_of
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.attribution.components import World
from cfaas_compute.attribution.pairing import Pairs, couple
from cfaas_compute.attribution.parts import Ledger, Source
from cfaas_compute.attribution.shapley import shapley_slopes
from cfaas_compute.attribution.tracing import Tracer
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.formula import evaluate

Leaf = tuple[str, bool]
"""A variable that a figure reads, and whether it reads the sum. Otherwise it reads the mean."""
MIX = Source("entity", "")


@dataclass(frozen=True, eq=False)
class Matching:
    """A reference, or a part of one, as weighted rows of a world."""

    world: World
    pairs: Pairs
    rows: Ints
    weights: Floats
    is_aligned: bool
    """Whether `rows` are just the pairs' own. Each then counts in the segment of its pair."""

    @property
    def filed(self) -> Ints:
        return self.pairs.after if self.is_aligned else self.rows


@dataclass(frozen=True, eq=False)
class Comparison:
    actual: float
    reference: float
    ledger: Ledger
    shares: Floats
    """Of the reference's periods."""
    rows: Ints
    """The rows explained, and then those that the reference is filed under."""
    gaps: Floats
    """What each of `rows` adds to the gap."""
    volumes: Floats
    """What each adds to the reference, in size."""


def leaves(aggregation: Aggregation) -> list[Leaf]:
    found = {leaf for part in aggregation.parts for leaf in leaves(part)}
    return sorted(found) or [(aggregation.outcome, aggregation.how == "sum")]


def figure(aggregation: Aggregation, totals: Mapping[Leaf, Floats]) -> Floats:
    if aggregation.expression is None:
        return totals[aggregation.outcome, aggregation.how == "sum"]
    inputs = {part.outcome: figure(part, totals) for part in aggregation.parts}
    with np.errstate(all="ignore"):
        return np.asarray(evaluate(aggregation.expression, inputs, np))


def against_rows(world: World, own: Ints, others: Ints, is_sum: bool) -> list[Matching]:
    weights = (1.0, 1.0) if is_sum else (1 / len(own), 1 / len(others))
    pairs = couple(world.factual.panel, own, others, weights)
    return [Matching(world, pairs, others, np.full(len(others), weights[1]), False)]


def against_usual(world: World, usual: Usual, is_sum: bool) -> list[Matching]:
    own, shares = usual.own, np.array(list(usual.shares.values()))
    if not usual.is_aligned:
        each = (against_rows(world, own, usual.rows[at], is_sum)[0] for at in usual.shares)
        return [
            replace(
                one,
                pairs=replace(
                    one.pairs, period=one.pairs.period + at, weights=one.pairs.weights * share
                ),
                weights=one.weights * share,
            )
            for at, (one, share) in enumerate(zip(each, shares, strict=True))
        ]
    likes = np.array([np.where(usual.unmatched, own, usual.rows[at]) for at in usual.shares])
    weights = (likes >= 0) * shares[:, None]
    weights /= weights.sum(axis=0) * (1 if is_sum else len(own))
    period, place = np.nonzero(likes >= 0)
    pairs = Pairs(own[place], likes[period, place], period, weights[period, place])
    found = [Matching(world, pairs, pairs.before, pairs.weights, True)]
    for away, rows in usual.absent.items():  # A sum misses them, and a mean does not.
        missed = np.full(len(rows), usual.shares[away] * is_sum)
        found.append(Matching(world, pairs.take(slice(0)), rows, missed, False))
    return found


def compare(
    plan: ResolvedQuestion,
    match: Callable[[bool], list[Matching]],
    shares: Floats,
    is_restated: Callable[[Source], bool],
    should_stop: Stop,
) -> Comparison:
    """`match` gives the reference of a sum, or of a mean."""
    world, own = world_of(plan.fitted, plan.outcome), plan.measured.indices
    read = leaves(plan.aggregation)
    matchings = {is_sum: match(is_sum) for is_sum in {is_sum for _, is_sum in read}}
    ledger = Ledger(world.factual.panel, len(shares), is_restated)
    scales = np.array([[1 if is_sum else 1 / len(own)] for _, is_sum in read])
    values = np.array([world.factual.values[name][own] for name, _ in read])
    others = np.array([_values(name, matchings[is_sum]) for name, is_sum in read])
    weights = np.array(
        [np.hstack([one.weights for one in matchings[is_sum]]) for _, is_sum in read]
    )
    after, before = (its.sum(axis=1, keepdims=True) for its in (values * scales, others * weights))

    def of_totals(totals: Floats) -> Floats:
        return figure(plan.aggregation, dict(zip(read, totals, strict=True)))

    actual, reference = of_totals(after).item(), of_totals(before).item()
    if not np.isfinite(actual + reference):
        detail = say(
            "The formula of '{outcome}' has no value here, as when it divides by zero.",
            outcome=plan.outcome,
        )
        raise InvalidInput(detail, code="undefined_outcome")
    slopes = shapley_slopes(of_totals, after, before, np.zeros(len(read), bool))
    for (name, is_sum), slope in zip(read, slopes[:, 0], strict=True):
        for one in matchings[is_sum]:
            tracer = Tracer(world, one.world, finder_of(plan.fitted), ledger, should_stop)
            tracer.trace(name, one.pairs.weighed(slope * one.pairs.weights))
        if is_sum:
            excess = slope * _unpaired(world, own, name, matchings[is_sum], shares)
            ledger.add(MIX, plan.outcome, replace(ledger.exactly(excess.sum()), periods=excess))

    # A segment moves a mean by how far it lies from that mean.
    centres = np.where([[is_sum] for _, is_sum in read], 0, before)
    gaps = slopes[:, 0] @ np.hstack([(values - centres) * scales, (centres - others) * weights])
    volumes = np.abs(slopes[:, 0]) @ np.abs(np.hstack([0 * values, others * weights]))
    filed = np.concatenate([one.filed for one in matchings[read[0][1]]])
    unit = world.factual.panel.unit[own]
    gaps[: len(own)] -= ledger.restated[unit] / np.bincount(unit)[unit]
    restated = reference + float(ledger.restated.sum())
    return Comparison(actual, restated, ledger, shares, np.r_[own, filed], gaps, volumes)


def _values(name: str, matchings: list[Matching]) -> Floats:
    return np.hstack([one.world.factual.values[name][one.rows] for one in matchings])


def _unpaired(
    world: World, own: Ints, name: str, matchings: list[Matching], shares: Floats
) -> Floats:
    """[period]: what the rows that only one side has add to a sum's gap."""
    mine, excess = world.factual.values[name], np.zeros(len(shares))
    for one in (one for one in matchings if not one.is_aligned):
        pairs, theirs = one.pairs, one.world.factual.values[name]
        if not len(pairs):
            excess -= shares * (one.weights @ theirs[one.rows])
            continue
        paired, period = pairs.weights @ (mine[pairs.after] - theirs[pairs.before]), pairs.period[0]
        excess[period] += shares[period] * mine[own].sum() - one.weights @ theirs[one.rows] - paired
    return excess
