"""Rules are chosen on half of the rows, and every figure comes from the other half."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.changes import check_constraints
from cfaas.engine.answer.resolve import check_arm
from cfaas.engine.privacy import require_large
from cfaas.engine.searches.varying import constraints_at_stake, varied
from cfaas.engine.targeting.options import PolicyPlan, features_of, means_under, sample_of
from cfaas.engine.wording import amount, number
from cfaas.messages import SENTENCES, say, template, translate
from cfaas.schemas.answer import Caution
from cfaas.schemas.catalog import Level
from cfaas.schemas.common import Comparison
from cfaas.schemas.question import Change
from cfaas.schemas.targeting import PolicyGain, PolicyPoint, Rule, Targeted
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.exact import Exact
from cfaas_compute.targeting.scores import RAREST, Estimate, Sample, doubly_robust
from cfaas_compute.targeting.trees import Leaf, PolicyTree, Test

FEWEST_IN_A_LEAF = 25
"""In each half."""
POINTS = 10
POOR_OVERLAP = 0.05
"""The share of rows that may all but never get an option, before that is worth a warning."""


def find_policy(asked: PolicyPlan, should_stop: Stop) -> Targeted:
    return _Targeting(asked, should_stop).reply()


@dataclass(frozen=True, eq=False)
class _Targeting:
    """Arrays are over all the chosen rows, which a capacity counts. Only some have a score."""

    asked: PolicyPlan
    should_stop: Stop

    def reply(self) -> Targeted:
        plan, lever, count = self.asked.plan, self.asked.asked.lever, len(self._rows)
        capacity = min(self.asked.asked.capacity or count, count)
        leaves = self._tree.assigned(capacity)
        rules, gain = list(map(self._rule, leaves)), self._gain(leaves, capacity)
        changes = [Change(set=self._level(0))]
        changes += [Change(set=rule.set, where=rule.where or None) for rule in rules]
        chosen = varied(plan, {lever: changes})
        check_arm(plan.fitted, arm := chosen.arms[1])
        exact, texts = Exact(plan.fitted.model), constraints_at_stake(chosen)
        check_constraints(plan.fitted, texts, arm, plan.measured, exact, self.should_stop)
        capacities = {capacity, *np.linspace(0, count, POINTS + 1)[1:].round().astype(int).tolist()}
        return Targeted(
            outcome=plan.outcome,
            unit=self._unit,
            rules=rules,
            default=self._level(0),
            intervention=chosen.interpreted["intervention"],
            gain=gain,
            curve=list(map(self._point, sorted(capacities))),
            summary=self._summary(rules, gain, capacity < count),
            interpreted={},
            warnings=self._warnings(),
        )

    @cached_property
    def _rows(self) -> Ints:
        return self.asked.plan.chosen.indices

    @cached_property
    def _scored(self) -> Flags:
        return np.isin(self._rows, self.asked.rows)

    @cached_property
    def _sample(self) -> Sample:
        plan = self.asked.plan
        return sample_of(plan.fitted, self._rows, plan.aggregation.how != "sum")

    @cached_property
    def _chances(self) -> Floats:
        return self.asked.propensities()

    @cached_property
    def _tree(self) -> PolicyTree:
        asked, fitted, rows = self.asked, self.asked.plan.fitted, self.asked.rows
        outcome, values = asked.plan.outcome, fitted.factual.values
        means = means_under(fitted, outcome, asked.arms, rows, self.should_stop)
        taken = values[asked.asked.lever][rows] == np.array(asked.codes)[:, None]
        scores = doubly_robust(means, taken, self._chances, values[outcome][rows])
        gains = np.zeros((len(scores), len(self._rows)))
        gains[:, self._scored] = self._side * np.nan_to_num(scores - scores[0])
        privacy, half = fitted.spec.privacy, self._sample.halved()
        return PolicyTree(
            features_of(fitted, asked.using, self._rows),
            gains,
            self._sample.weights,
            half & self._scored,
            ~half & self._scored,
            asked.asked.depth,
            max(FEWEST_IN_A_LEAF, privacy.min_group if privacy else 0),
        )

    @property
    def _side(self) -> int:
        return 1 if self.asked.asked.goal == "max" else -1

    @property
    def _unit(self) -> str | None:
        return self.asked.plan.fitted.spec.variables[self.asked.plan.outcome].unit

    def _level(self, option: int) -> Level:
        return self.asked.plan.fitted.frame.level(self.asked.asked.lever, self.asked.codes[option])

    def _judged(self, gains: Floats, among: Flags | None = None) -> Estimate:
        """The figure's gain on all the rows or `among` some, from the judging ones."""
        among = np.ones(len(gains), bool) if among is None else among
        judging = self._tree.judging & among
        mean = self._sample.take(judging).mean(gains[judging])
        return mean.times(int(among.sum()) if self.asked.plan.aggregation.how == "sum" else 1)

    def _gains(self, leaves: list[Leaf]) -> Floats:
        found = np.zeros(len(self._rows))
        for leaf in leaves:
            found[leaf.rows] = self._tree.gains[leaf.option, leaf.rows]
        return found

    def _gain(self, leaves: list[Leaf], capacity: int) -> PolicyGain:
        """It must beat every single option, so its interval is the least of theirs."""
        own, share = self._gains(leaves), capacity / len(self._rows)
        each = [self._judged(own - share * single) for single in self._tree.gains]
        low, high = np.min([one.interval for one in each], axis=0).tolist()
        best = int(np.argmin([one.delta for one in each]))
        ends = sorted([self._side * low + 0.0, self._side * high + 0.0])
        delta = self._side * each[best].delta + 0.0
        return PolicyGain(
            delta=delta,
            interval=(ends[0], ends[1]),
            sure=low > 0 and not self._doubts,
            over=self._level(best),
        )

    def _point(self, capacity: int) -> PolicyPoint:
        if self.should_stop():
            raise TimeoutError
        leaves = self._tree.assigned(capacity)
        found = self._judged(self._gains(leaves)).times(self._side)
        best = max(self._judged(single).delta for single in self._tree.gains)
        return PolicyPoint(
            capacity=capacity,
            rows=sum(len(leaf.rows) for leaf in leaves),
            delta=found.delta,
            interval=found.interval,
            untargeted=self._side * best * capacity / len(self._rows),
        )

    def _rule(self, leaf: Leaf) -> Rule:
        plan, among = self.asked.plan, np.isin(np.arange(len(self._rows)), leaf.rows)
        judging = self._rows[among & self._tree.judging]
        require_large(plan.fitted.selector, judging, say("A group covers"))
        found = self._judged(self._tree.gains[leaf.option], among).times(self._side)
        # A change's own `where` takes the place of the question's, so it repeats that.
        where = dict(plan.interpreted.get("where", {}))
        for at, test in leaf.tests.items():
            where[self.asked.using[at]] = self._test(self.asked.using[at], test)
        figures = {"rows": len(leaf.rows), "delta": found.delta, "interval": found.interval}
        return Rule(where=where, set=self._level(leaf.option), **figures)

    def _test(self, name: str, test: Test) -> Any:
        plan = self.asked.plan
        if test.levels is not None:
            levels = [plan.fitted.frame.level(name, code) for code in test.levels]
            return levels if len(levels) > 1 else levels[0]
        given = (plan.question.where or {}).get(name)
        if isinstance(given, list):
            return [one for one in given if test.passes(np.array(one))]
        found = given.model_dump(exclude_none=True) if isinstance(given, Comparison) else {}
        ends = {"gte": test.low, "lt": test.high}
        return found | {kind: end for kind, end in ends.items() if np.isfinite(end)}

    def _summary(self, rules: list[Rule], gain: PolicyGain, is_limited: bool) -> str:
        plan, lever = self.asked.plan, self.asked.asked.lever
        single = say("{lever} = {level} for all", lever=lever, level=str(gain.over))
        if is_limited and gain.over != self._level(0):
            single = say(
                "{lever} = {level} for as many rows at random", lever=lever, level=str(gain.over)
            )
        low, high = (number(end, "+") for end in gain.interval)
        figures = say(
            "Against {single}, the rules change {outcome} by {delta} (95% interval {low} to"
            " {high}),"
            " judged on rows that did not choose them.",
            single=single,
            outcome=plan.outcome,
            delta=amount(gain.delta, self._unit, "+"),
            low=low,
            high=high,
        )
        moved = {"moved": sum(rule.rows for rule in rules), "rows": len(self._rows)}
        said = [
            say("Targeting pays: the rules choose {moved:,} of {rows:,} rows.", **moved),
            figures,
        ]
        if not gain.sure:
            said = [say("No rule was shown to beat {single}.", single=single)]
            said += [figures] * (moved["moved"] > 0 and gain.interval != (0, 0))
        return translate(SENTENCES.join(said), plan.language)

    @cached_property
    def _doubts(self) -> list[Caution]:
        """The scores take each column's role as the spec gives it."""
        plan, lever = self.asked.plan, self.asked.asked.lever
        each = (its.get(lever) for name, its in plan.fitted.doubts.items() if name in plan.causes)
        sentence = template(
            "The effect of {lever} depends on whether '{name}' comes before it. Settle its role in"
            " the spec."
        )
        details = (plan.say(sentence, lever=lever, name=name) for name in filter(None, each))
        return [Caution(code="role_in_doubt", detail=detail) for detail in details]

    def _warnings(self) -> list[Caution]:
        plan, found = self.asked.plan, list(self._doubts)
        for option, chances in enumerate(self._chances):
            if (share := float(np.mean(chances < RAREST))) > POOR_OVERLAP:
                detail = plan.say(
                    "{share:.0%} of these rows are of a kind that hardly ever gets {level}, so"
                    " their"
                    " figures rest on the model alone.",
                    share=share,
                    level=str(self._level(option)),
                )
                found.append(Caution(code="poor_overlap", detail=detail))
        if (blank := int((~self._scored).sum())) and not plan.fitted.spec.privacy:
            detail = plan.say(
                "{count:,} rows lack the lever or the outcome. Rules apply to them, and are judged"
                " on"
                " the others.",
                count=blank,
            )
            found.append(Caution(code="missing_values", detail=detail))
        return found
