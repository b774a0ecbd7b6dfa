"""What to know before relying on an answer, judged from the estimator's sample."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from cfaas.engine.answer import sentences
from cfaas.engine.answer.keyed import NOT_A_SCORE, names_each_row
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.answer.rivals import unmodelled_spillover
from cfaas.engine.answer.settling import Move
from cfaas.engine.hidden import owner, part_of
from cfaas.engine.support import is_far_past_record, stock_of
from cfaas.engine.wording import number
from cfaas.schemas.answer import Caution
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.effects.arms import ARMS
from cfaas_compute.effects.uncertainty import SampledUncertainty, Uncertainty
from cfaas_compute.events.estimate.synthetic_control import ENOUGH_DONORS
from cfaas_compute.fit.tails import most_bend
from cfaas_compute.scm.selection import Selection

OUTSIDE_SHARE = 0.1
"""Any shift takes a few rows past the ends of a range. More than this is an extrapolation."""
UNUSUAL_SHARE = 0.3
"""Of the changed rows. Below it, the rows with good overlap carry the answer."""


@dataclass
class Cautions:
    plan: ResolvedQuestion
    found: dict[tuple[str, str], Caution] = field(default_factory=dict)
    unknowable: bool = False
    """Whether the history cannot give the effect, whatever the figures say."""
    unbounded: bool = False
    """Whether the figures are of only a part of the change, so that no interval can hold."""
    is_held: bool = False
    """Whether a declared direction may be all that keeps the effect at 0."""
    unrecorded: float = 0.0
    """The share of rows that lack the value which a lever is changed from."""
    bend: float = 0.0
    """The share of the effect that a curve beyond the table's range could add or take away."""
    moves: dict[str, Move] = field(default_factory=dict)
    """Of each variable that is compared."""

    @classmethod
    def of(
        cls, plan: ResolvedQuestion, uncertainty: Uncertainty, at: int, clipped: set[str]
    ) -> "Cautions":
        """The question is the scenario `at`."""
        cautions = cls(plan)
        cautions._paths()
        cautions._doubts()
        cautions._designs()
        cautions._guesses()
        cautions._events()
        cautions._unknown_levers()
        for name in plan.question.group_by or ():
            if names_each_row(plan.fitted, name):
                cautions._add("not_a_score", NOT_A_SCORE, name)
        if plan.follow_up:
            cautions._lives(plan.follow_up.past_record(plan.fitted, plan.measured))
        elif not plan.fitted.spec.privacy:
            cautions._blanks()
        gaps: dict[str, list[tuple[Ints, Floats, Floats, int]]] = {}
        for arm in ARMS:
            for name, acted in {one.name: one.on for one in plan.arms[arm].actions}.items():
                rows, weights, values = uncertainty.changed_rows(name, arm)
                cautions._change(name, acted, rows, weights, values[at])
                cautions._bend(name, arm, rows, weights, values[at])
                gaps.setdefault(name, []).append((rows, weights, values[at], arm))
        if len(plan.compared) == 1:
            cautions._move(plan.compared[0], gaps.get(plan.compared[0], []))
        if isinstance(uncertainty, SampledUncertainty) and plan.max_lag:
            cautions._stocks(uncertainty, at)
        for name in sorted(clipped):
            cautions._add("clipped", sentences.CLIPPED, owner(name))
        return cautions

    @property
    def least_margin(self) -> float:
        """As a share of the delta."""
        return max(2.0 * self.unknowable, self.bend)

    def against_record(self, before: float, after: float) -> None:
        """For a change that carries over, given the figures."""
        plan, name = self.plan, self.plan.outcome
        if plan.aggregation.is_plain and any(stock_of(plan.fitted, n, name) for n in plan.compared):
            rows = plan.measured.count if plan.aggregation.how == "sum" else 1
            means = before / rows, after / rows
            if is_far_past_record(plan.fitted, name, plan.question.where, plan.measured, *means):
                self._add("sustained_extrapolation", sentences.PAST_RECORD, name)

    def _move(self, name: str, arms: list[tuple[Ints, Floats, Floats, int]]) -> None:
        """Both arms have the same sampled rows."""
        if arms and (weights := arms[0][1]).any():
            recorded = self.plan.fitted.factual.values[name][arms[0][0]]
            gaps = sum(
                (2 * arm - 1) * np.nan_to_num(values - recorded) for _, _, values, arm in arms
            )
            shares = weights / max(weights.sum(), self.plan.measured.count * (weights.max() > 1))
            self.moves[name] = Move(float(shares @ gaps), float(shares @ np.abs(gaps)))

    def _designs(self) -> None:
        plan, lags = self.plan, self.plan.fitted.model.lags
        for outcome in plan.fitted.weak_instruments.keys() & plan.causes:
            for lever, strength in plan.fitted.weak_instruments[outcome].items():
                if not lags[lever].keys().isdisjoint(plan.compared):
                    self.unknowable = True
                    words = {"strength": f"{strength:.1f}"}
                    self._add("weak_instrument", sentences.WEAK_INSTRUMENT, lever, **words)
        against = {one["outcome"] for one in plan.fitted.checks if one["check"] == "direction"}
        for outcome, lever in product(sorted(against & plan.causes.keys()), plan.compared):
            if plan.fitted.spec.direction_of(lever, outcome):
                self.is_held = True
                self._add("against_direction", sentences.AGAINST_DIRECTION, outcome)
        if found := unmodelled_spillover(plan):
            self.unknowable = True
            self.unbounded = True
            self._add("spillover_unmodelled", sentences.UNMODELLED, found[0], column=found[1])

    def _lives(self, longest: float | None) -> None:
        if longest and (lifetime := self.plan.fitted.frame.lifetime):
            words = {"longest": number(longest)}
            self._add("extrapolation", sentences.BEYOND_LIVES, lifetime.outcome, **words)

    def _stocks(self, sampled: SampledUncertainty, at: int) -> None:
        plan, values = self.plan, self.plan.fitted.factual.values
        for name in plan.question.intervention or ():
            if stock := stock_of(plan.fitted, name, plan.outcome):
                moves = np.sum(
                    [sampled.moves(n, 1, sampled.exact)[at] for n in stock.nodes], axis=0
                )
                was = np.sum([values[n][sampled.sample.rows] for n in stock.nodes], axis=0)
                weights = sampled.sample.weights * (moves != 0)
                left = stock.is_outside(was + moves) * (1 - stock.is_outside(was))
                if weights @ left > OUTSIDE_SHARE * weights.sum():
                    self._add("sustained_extrapolation", sentences.SUSTAINED, name)

    def _add(self, code: str, sentence: str, name: str, **words: str) -> None:
        detail = self.plan.say(sentence, name=name, **words)
        self.found.setdefault((code, name), Caution(code=code, detail=detail))

    def _paths(self) -> None:
        plan = self.plan
        idle = [name for name in plan.compared if name not in plan.causes]
        self.unknowable = bool(idle)
        self.unbounded = 0 < len(idle) < plan.dimensions
        for name in idle:
            self._add("no_path", sentences.NO_PATH, name, outcome=plan.outcome)

    def _doubts(self) -> None:
        plan, lags = self.plan, self.plan.fitted.model.lags
        for outcome in plan.fitted.doubts.keys() & plan.causes:
            for cause, name in plan.fitted.doubts[outcome].items():
                if not lags[cause].keys().isdisjoint(plan.compared):
                    is_label = name not in plan.fitted.spec.named("condition")
                    phrase = sentences.LABEL_IN_DOUBT if is_label else sentences.GUESS_IN_DOUBT
                    self._add("role_in_doubt", phrase, name, cause=cause, outcome=owner(outcome))

    def _guesses(self) -> None:
        """A fit tries other roles only for the sake of its levers' effects."""
        plan, spec = self.plan, self.plan.fitted.spec
        causes = plan.fitted.model.lags[plan.outcome]
        guessed = {n for n in spec.named("condition") if spec.variables[n].guessed and n in causes}
        for name in sorted(guessed.intersection(plan.compared)) if len(guessed) > 1 else ():
            self.unknowable = True
            self._add("role_in_doubt", sentences.GUESS_CHANGED, name)

    def _blanks(self) -> None:
        plan, rows = self.plan, {"rows": f"{self.plan.chosen.count:,}"}
        if estimated := len(plan.estimated):
            self._add(
                "missing_values", sentences.ESTIMATED, plan.outcome, count=f"{estimated:,}", **rows
            )
        elif absent := plan.chosen.count - plan.measured.count:
            self._add(
                "missing_values", sentences.LEFT_OUT, plan.outcome, count=f"{absent:,}", **rows
            )

    def _unknown_levers(self) -> None:
        plan, fitted = self.plan, self.plan.fitted
        for name in sorted(fitted.frame.missing.keys() & plan.compared):
            count = plan.measured.count - fitted.selector.known(plan.measured, [name]).count
            if count and name in fitted.spec.named("lever"):
                self.unrecorded = max(self.unrecorded, count / plan.measured.count)
                if not fitted.spec.privacy:
                    self._add("missing_values", sentences.LEVER_UNKNOWN, name, count=f"{count:,}")

    def _events(self) -> None:
        plan, fitted = self.plan, self.plan.fitted
        if fitted.fitted_events.degraded:
            self._add("degraded", sentences.GATE_FAILED, "")
        if not (plan.memory and plan.memory.without):
            return
        if not any(effect.basis != "none" for _, effect in plan.removed):
            self.unknowable |= fitted.model.lags[plan.outcome].keys().isdisjoint(plan.compared)
        if not plan.removed:
            self._add("no_path", sentences.EVENT_UNREACHED, "", outcome=plan.outcome)
        last = fitted.factual.panel.step[plan.measured.span.stop - 1]
        for at, effect in plan.removed:
            name, shape = fitted.event_runtime.name(at), effect.shape
            if effect.basis == "none":
                self._add("poor_overlap", sentences.EVENT_UNMEASURED, name)
            elif (
                controls := fitted.event_runtime.controls(at)
            ) is not None and controls < ENOUGH_DONORS:
                self._add("few_controls", sentences.FEW_CONTROLS, name, count=str(controls))
            if (
                plan.max_lag
                and shape.last is not None
                and shape.start <= last < shape.last + plan.max_lag
            ):
                self._add("effect_continues", sentences.EFFECT_CONTINUES, name)

    def _change(
        self, name: str, acted: Selection, rows: Ints, weights: Floats, values: Floats
    ) -> None:
        plan, factual = self.plan, self.plan.fitted.factual
        weights = weights * (values != factual.values[name][rows])
        if not weights.any() or (max_lag := plan.causes.get(name)) is None:
            return
        shares = weights / weights.sum()
        outside = self._outside(name, values, shares)
        if not self._collinear(name) and not outside:
            self._overlap(name, rows, values, shares)
        step = factual.panel.step
        if max_lag and name in plan.compared:
            last = step[min(acted.span.stop, len(step)) - 1]
            if last + max_lag > step[plan.measured.span.stop - 1]:
                self._add("effect_continues", sentences.EFFECT_CONTINUES, name)

    def _collinear(self, name: str) -> bool:
        plan, lags = self.plan, self.plan.fitted.model.lags
        for outcome, collinear_inputs in plan.fitted.collinear_inputs.items():
            partner = collinear_inputs.get(name)
            # A partner that the variable itself causes moves with it here too.
            if partner is None or outcome not in plan.causes or name in lags.get(partner, ()):
                continue
            self.unknowable |= name in plan.compared and name != plan.outcome
            self._add(
                "poor_overlap",
                sentences.COLLINEAR if partner else sentences.NEVER_MOVED,
                name,
                other=part_of(partner) or partner,
            )
            return True
        return False

    def _outside(self, name: str, values: Floats, shares: Floats) -> bool:
        column = self.plan.fitted.shown_catalog.columns[name]
        if column.low is None or column.high is None:
            return False
        half = (column.high - column.low) / 2
        beyond = np.abs(values - (column.low + half)) > 1.02 * half
        if outside := bool(shares @ beyond > OUTSIDE_SHARE):
            self._add(
                "extrapolation",
                sentences.OUTSIDE,
                name,
                low=number(column.low),
                high=number(column.high),
            )
        return outside

    def _bend(self, name: str, arm: int, rows: Ints, weights: Floats, values: Floats) -> None:
        """The draws allow for it too, but show none of it where a chance or a bound is flat."""
        plan, column = self.plan, self.plan.fitted.shown_catalog.columns[name]
        if ("extrapolation", name) not in self.found or column.low is None or column.high is None:
            return
        if column.low == column.high or not plan.fitted.model.is_learned_effect(name, plan.outcome):
            return
        moves = np.nan_to_num(np.abs(values - plan.fitted.factual.values[name][rows]))
        beyond = np.fmin(np.abs(values - values.clip(column.low, column.high)), moves)
        if moved := weights @ moves:
            bend = float(weights @ most_bend(beyond, column.high - column.low) / moved)
            self.bend = max(self.bend, bend)
            self.unknowable |= bend >= 1
            # With both arms out there, the delta says nothing of how large the effect may be.
            self.unbounded |= bend >= 1 and not arm

    def _overlap(self, name: str, rows: Ints, values: Floats, shares: Floats) -> None:
        if propensity := self.plan.fitted.propensities.get(name):
            past = (rows < self.plan.fitted.frame.rows) & (shares > 0)
            if shares[past] @ propensity.is_unusual(rows[past], values[past]) > UNUSUAL_SHARE:
                self._add("poor_overlap", sentences.UNUSUAL, name)
