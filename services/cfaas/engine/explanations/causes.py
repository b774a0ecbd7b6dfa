"""From the sources of a gap to the causes and segments that a reply names."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cfaas.engine.answer import sentences
from cfaas.engine.answer.citations import may_show, touched_rows
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.explanations.comparing import Comparison
from cfaas.engine.explanations.forecasts import REMEMBERED
from cfaas.engine.explanations.usual import lasting_columns
from cfaas.engine.hidden import TENURE, owner, part_of
from cfaas.engine.privacy import large_enough
from cfaas.messages import template
from cfaas.schemas.answer import Caution
from cfaas.schemas.explanations import Cause, CauseKind, Reason, Segment
from cfaas_compute.arrays import Flags
from cfaas_compute.attribution.parts import Part, Source
from cfaas_compute.attribution.segments import find_segments
from cfaas_compute.scm.model import Spillover

NOTICEABLE = 0.1
"""A way is listed in `through` if it carries this share of its cause."""
ROUNDING = 1e-9
KINDS: dict[str, CauseKind] = {
    "calendar": "calendar",
    "entity": "mix",
    "line": "trend",
    "drift": "trend",
}
NAMES = {
    "calendar": template("calendar"),
    "trend": template("trend"),
    "mix": template("mix"),
    "unexplained": template("unexplained"),
}
REASONS: dict[CauseKind, Reason] = {
    "lever": "assumption",
    "condition": "assumption",
    "mix": "assumption",
    "event": "unknown_event",
}


class Key(NamedTuple):
    kind: CauseKind
    variable: str | None = None
    event: int = -1
    is_remembered: bool = False
    of_rivals: bool = False


UNEXPLAINED = Key("unexplained")


@dataclass(eq=False)
class Namer:
    """`anchors` has the name of each event that may be named, by its id."""

    plan: ResolvedQuestion
    anchors: Mapping[str, str]
    of_forecast: bool
    warnings: list[Caution] = field(default_factory=list)

    def causes(self, found: Comparison) -> list[Cause]:
        ledger, gap = found.ledger, found.actual - found.reference
        parts: dict[Key, Part] = defaultdict(ledger.nothing)
        entries: dict[Key, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for source, part in ledger.parts.items():
            parts[key := self._key(source)] += part
            for node, amount in ledger.entries[source].items():
                entries[key][node] += amount
        # Rounding, and lags that reach past the table's first row.
        parts[UNEXPLAINED] += ledger.exactly(gap - sum(part.amount for part in parts.values()))
        least = ROUNDING * (abs(found.actual) + abs(found.reference))
        if abs(rounding := parts[UNEXPLAINED].amount) <= least:
            parts[UNEXPLAINED] -= ledger.exactly(rounding)
        quantile = stdtrit(self.plan.fitted.model.degrees_of_freedom[self.plan.outcome], 0.975)
        causes = [
            self._cause(
                key, part.amount, quantile * part.standard_error(found.shares), entries[key]
            )
            for key, part in sorted(parts.items(), key=lambda its: -abs(its[1].amount))
            if abs(part.amount) > least or key == UNEXPLAINED
        ]
        self._warn_of_the_fit()
        return sorted(causes, key=lambda cause: (-abs(cause.delta), cause.name))

    def _key(self, source: Source) -> Key:
        spec, name = self.plan.fitted.spec, owner(source.name)
        if source.kind in KINDS:
            return Key(KINDS[source.kind])
        if source.event >= 0 and self._may_name(source.event):
            return Key("event", name, source.event, source.kind == REMEMBERED)
        if isinstance(self.plan.fitted.model.nodes.get(source.name), Spillover):
            return Key("lever", name, of_rivals=True)
        if part_of(source.name) == TENURE:
            return Key("mix")
        # Any other hidden root is a control, which stands for what no column records.
        if part_of(source.name) if source.kind == "root" else name == self.plan.outcome:
            return UNEXPLAINED
        if name in spec.time_parts:
            return Key("calendar")
        if name in spec.entities or (role := spec.variables[name].role) == "label":
            return Key("mix")
        return Key("condition" if role == "instrument" else role, name)

    def _may_name(self, position: int) -> bool:
        fitted = self.plan.fitted
        if fitted.events[position].event.id not in self.anchors:
            return False
        return not fitted.spec.privacy or may_show(
            fitted, position, touched_rows(fitted, self.plan, position)
        )

    def _cause(self, key: Key, delta: float, half: float, entries: dict[str, float]) -> Cause:
        plan, anchor = self.plan, None
        name = key.variable or plan.say(NAMES[key.kind])
        if key.event >= 0:
            anchor = plan.fitted.events[key.event].event.id
            given = self.anchors[anchor]
            name = given if name in given else f"{given} ({name})"
        elif key.of_rivals:
            name = plan.say("rivals' {name}", name=name)
        elif key.variable and self._is_unidentified(key.variable, entries):
            half = max(half, 2 * abs(delta))
        reason = "remembered_event" if key.is_remembered else REASONS.get(key.kind, "noise")
        return Cause(
            name=name,
            kind=key.kind,
            delta=delta + 0.0,
            interval=(delta - half, delta + half),
            through=[] if key == UNEXPLAINED else self._through(key, entries),
            variable=key.variable,
            anchor=anchor,
            reason=reason if self.of_forecast else None,
        )

    def _warn_of_the_fit(self) -> None:
        """As a question would, if it changed each lever that reaches the outcome."""
        plan, fitted = self.plan, self.plan.fitted
        for outcome in sorted(fitted.doubts.keys() & plan.causes):
            for cause, name in fitted.doubts[outcome].items():
                is_label = name not in fitted.spec.named("condition")
                phrase = sentences.LABEL_IN_DOUBT if is_label else sentences.GUESS_IN_DOUBT
                detail = plan.say(phrase, name=name, cause=cause, outcome=owner(outcome))
                self.warnings.append(Caution(code="role_in_doubt", detail=detail))
        against = {one["outcome"] for one in fitted.checks if one["check"] == "direction"}
        for outcome in sorted(against & plan.causes.keys()):
            detail = plan.say(sentences.AGAINST_DIRECTION, name=outcome)
            self.warnings.append(Caution(code="against_direction", detail=detail))

    def _is_unidentified(self, name: str, entries: dict[str, float]) -> bool:
        spec = self.plan.fitted.spec
        guessed = [n for n in spec.named("condition") if spec.variables[n].guessed]
        if name in guessed and len(self.plan.causes.keys() & guessed) > 1:
            if not any(one.code == "role_in_doubt" for one in self.warnings):
                detail = self.plan.say(sentences.GUESS_CHANGED, name=name)
                self.warnings.append(Caution(code="role_in_doubt", detail=detail))
            return True
        for outcome in entries:
            if partner := self.plan.fitted.collinear_inputs.get(outcome, {}).get(name):
                detail = self.plan.say(sentences.COLLINEAR, name=name, other=partner)
                self.warnings.append(Caution(code="poor_overlap", detail=detail))
                return True
            if name in self.plan.fitted.weak_instruments.get(outcome, {}):
                detail = self.plan.say(
                    "The instruments of {name} are too weak to show its part.", name=name
                )
                self.warnings.append(Caution(code="weak_instrument", detail=detail))
                return True
        return False

    def _through(self, key: Key, entries: dict[str, float]) -> list[str]:
        model, outcome = self.plan.fitted.model, self.plan.outcome
        least = NOTICEABLE * sum(map(abs, entries.values()))
        ways = [node for node, amount in entries.items() if abs(amount) >= least]
        return [
            name
            for name in model.order
            if name in self.plan.fitted.spec.variables and name in model.lags[outcome]
            if name != outcome and (name != key.variable or key.event >= 0)
            if any(way in model.lags[name] for way in ways)
        ]


def segments(plan: ResolvedQuestion, found: Comparison) -> list[Segment]:
    """By entity and label. A column that sets the two sides apart says nothing of where."""
    fitted, spec, own = plan.fitted, plan.fitted.spec, plan.measured.count
    gap, columns = found.actual - found.reference, {}
    if abs(gap) <= ROUNDING * abs(found.reference):
        return []
    for name in sorted(lasting_columns(fitted), key=lambda name: (name not in spec.entities, name)):
        if levels := fitted.frame.columns[name].levels:
            codes = fitted.factual.values[name][found.rows].astype(int)
            codes[~fitted.frame.known(name)[found.rows]] = len(levels)
            if np.isin(codes[:own], codes[own:]).any():
                columns[name] = codes

    def is_shown(chosen: Flags) -> bool:
        """On each side, and in what it leaves of each."""
        parts = (
            found.rows[side][its[side]]
            for side in (slice(own), slice(own, None))
            for its in (chosen, ~chosen)
        )
        return not spec.privacy or all(
            large_enough(fitted.selector, rows).all() for rows in parts if len(rows)
        )

    def level(name: str, code: int) -> object:
        return [*fitted.frame.columns[name].levels, None][code]

    return [
        Segment(
            where={name: level(name, code) for name, code in one.where.items()},
            delta=one.gap,
            share=one.gap / gap,
        )
        for one in find_segments(columns, found.gaps, found.volumes, is_shown)
    ]
