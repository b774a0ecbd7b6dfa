"""Rules are chosen on half of the rows, and every figure comes from the other half."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.changes import check_constraints
from cfaas.engine.answer.resolve import check_arm
from cfaas.engine.privacy import large_enough, require_large
from cfaas.engine.searches.varying import constraints_at_stake, varied
from cfaas.engine.targeting.options import PolicyPlan, features_of, means_under, sample_of
from cfaas.engine.wording import amount, number
from cfaas.errors import InvalidInput
from cfaas.messages import SENTENCES, say, template, translate
from cfaas.schemas.answer import Caution
from cfaas.schemas.catalog import Level
from cfaas.schemas.common import Comparison
from cfaas.schemas.question import Change
from cfaas.schemas.targeting import PolicyGain, PolicyPoint, Rule, Targeted
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.exact import Exact
from cfaas_compute.targeting.scores import Estimate, Sample, doubly_robust, least_chances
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
        self._check_halves()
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
    def _judging(self) -> Flags:
        return ~self._sample.halved() & self._scored

    def _can_judge(self, places: Ints) -> bool:
        """An interval needs two clusters, and `privacy` its number of subjects."""
        places = places[self._judging[places]]
        clusters = self._sample.clusters[places]
        return bool(
            (clusters != clusters[:1]).any()
            and large_enough(self.asked.plan.fitted.selector, self._rows[places]).all()
        )

    def _check_halves(self) -> None:
        judging = self._rows[self._judging]
        require_large(self.asked.plan.fitted.selector, judging, say("The judging rows cover"))
        if not self._can_judge(np.arange(len(self._rows))):
            detail = say(
                "These rows lie in only {count} clusters that share their errors. Half of them"
                " choose the rules, and at least two must be left to judge them. Ask about more.",
                count=len(np.unique(self._sample.clusters[self._scored])),
            )
            raise InvalidInput(detail, code="too_few_rows", pointer="/where")

    @cached_property
    def _chances(self) -> Floats:
        return self.asked.propensities()

    @cached_property
    def _taken(self) -> Flags:
        """[option, scored rows]."""
        recorded = self.asked.plan.fitted.factual.values[self.asked.asked.lever]
        return np.asarray(recorded[self.asked.rows] == np.array(self.asked.codes)[:, None])

    @cached_property
    def _means(self) -> Floats:
        """[option, scored rows]."""
        asked, plan = self.asked, self.asked.plan
        return means_under(plan.fitted, plan.outcome, asked.arms, asked.rows, self.should_stop)

    def _over_the_first(self, scores: Floats) -> Floats:
        gains = np.zeros((len(scores), len(self._rows)))
        gains[:, self._scored] = self._side * np.nan_to_num(scores - scores[0])
        return gains

    @cached_property
    def _tree(self) -> PolicyTree:
        asked, fitted = self.asked, self.asked.plan.fitted
        recorded, privacy = fitted.factual.values[asked.plan.outcome], fitted.spec.privacy
        scores = doubly_robust(self._means, self._taken, self._chances, recorded[asked.rows])
        return PolicyTree(
            features_of(fitted, asked.using, self._rows),
            self._over_the_first(scores),
            self._sample.weights,
            self._scored & ~self._judging,
            self._judging,
            asked.asked.depth,
            max(FEWEST_IN_A_LEAF, privacy.min_group if privacy else 0),
            self._can_judge,
        )

    @cached_property
    def _lacking(self) -> Flags:
        """[option, rows]: whether rows of its kind hardly ever get the option.

        The propensities are additive, so the record of each leaf is read too.
        """
        found, least = np.zeros(self._tree.gains.shape, bool), least_chances(self._taken)
        found[:, self._scored] = self._chances < least
        for leaf in self._tree.root.leaves:
            taken = self._taken[:, np.isin(np.flatnonzero(self._scored), leaf.rows)]
            found[:, leaf.rows] |= taken.mean(axis=1, keepdims=True) < least
        return found

    @cached_property
    def _figures(self) -> Floats:
        """[option, 2, rows]: each gain, and the model's where no record can correct it."""
        unchecked = self._over_the_first(self._means) * (self._lacking | self._lacking[0])
        return np.stack([self._tree.gains, unchecked], axis=1)

    @property
    def _side(self) -> int:
        return 1 if self.asked.asked.goal == "max" else -1

    @property
    def _unit(self) -> str | None:
        return self.asked.plan.fitted.spec.variables[self.asked.plan.outcome].unit

    def _level(self, option: int) -> Level:
        return self.asked.plan.fitted.frame.level(self.asked.asked.lever, self.asked.codes[option])

    def _judged(self, figures: Floats, leaves: list[Leaf], among: Flags | None = None) -> Estimate:
        """The figure's gain on all the rows or `among` some, from the judging ones.

        Each of the `leaves` counts by all its rows, so that the rules' deltas add up to the whole.
        As in any answer that history cannot give, an unchecked gain may have either sign.
        """
        among = np.ones(len(self._rows), bool) if among is None else among
        strata = np.zeros(len(self._rows), int)
        for stratum, leaf in enumerate(leaves, 1):
            strata[leaf.rows] = stratum
        sample = self._sample.stratified(judging := self._judging & among, strata)
        gains, unchecked = figures[:, judging]
        mean, doubt = sample.mean(gains), 2 * np.average(np.abs(unchecked), weights=sample.weights)
        mean = mean._replace(half_width=float(np.hypot(mean.half_width, doubt)))
        return mean.times(int(among.sum()) if self.asked.plan.aggregation.how == "sum" else 1)

    def _gains(self, leaves: list[Leaf]) -> Floats:
        found = np.zeros((2, len(self._rows)))
        for leaf in leaves:
            found[:, leaf.rows] = self._figures[leaf.option][:, leaf.rows]
        return found

    def _gain(self, leaves: list[Leaf], capacity: int) -> PolicyGain:
        """It must beat every single option, so its interval is the least of theirs."""
        own, share = self._gains(leaves), capacity / len(self._rows)
        each = [self._judged(own - share * single, leaves) for single in self._figures]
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
        found = self._judged(self._gains(leaves), leaves).times(self._side)
        best = max(self._judged(single, []).delta for single in self._figures)
        return PolicyPoint(
            capacity=capacity,
            rows=sum(len(leaf.rows) for leaf in leaves),
            delta=found.delta,
            interval=found.interval,
            untargeted=self._side * best * capacity / len(self._rows),
        )

    def _rule(self, leaf: Leaf) -> Rule:
        plan, among = self.asked.plan, np.isin(np.arange(len(self._rows)), leaf.rows)
        found = self._judged(self._figures[leaf.option], [leaf], among).times(self._side)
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
        said: list[str] = [
            say("Targeting pays: the rules choose {moved:,} of {rows:,} rows.", **moved),
            figures,
        ]
        if not gain.sure:
            said = [say("No rule was shown to beat {single}.", single=single)]
            said += [figures] * (moved["moved"] > 0 and gain.interval != (0, 0))
            said += [one.detail for one in self._doubts] + list(self._overlaps())[:1]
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

    def _overlaps(self) -> Iterator[str]:
        for option, share in enumerate(self._lacking[:, self._scored].mean(axis=1).tolist()):
            if share > POOR_OVERLAP:
                yield self.asked.plan.say(
                    "{share:.0%} of these rows are of a kind that hardly ever gets {level}, so"
                    " their figures rest on the model alone, and the intervals allow for that."
                    " Leave them out with 'where', or give it to some of them at random.",
                    share=share,
                    level=str(self._level(option)),
                )

    def _warnings(self) -> list[Caution]:
        plan = self.asked.plan
        found = self._doubts + [Caution(code="poor_overlap", detail=d) for d in self._overlaps()]
        if (blank := int((~self._scored).sum())) and not plan.fitted.spec.privacy:
            detail = plan.say(
                "{count:,} rows lack the lever or the outcome. Rules apply to them, and are judged"
                " on"
                " the others.",
                count=blank,
            )
            found.append(Caution(code="missing_values", detail=detail))
        return found
