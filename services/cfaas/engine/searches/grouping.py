"""An optimization with `per`, checked against a model: each group's range, and its changes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cfaas.engine.answer.keyed import KeyedRows
from cfaas.engine.answer.warnings import OUTSIDE_SHARE
from cfaas.engine.frame import joint_codes
from cfaas.engine.privacy import shared_range
from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.ranges import SearchedLever, for_most_rows, lever_range
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.question import Change, Intervention
from cfaas.schemas.searches import Optimization, Target
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.scm.interventions import Action
from cfaas_compute.searches.trials import GroupLever

MOST_LEVELS = 50


@dataclass(frozen=True, eq=False)
class GroupedProblem:
    """A point is [lever, group]."""

    problem: SearchProblem
    asked: Optimization
    groups: KeyedRows
    every: str | None

    @classmethod
    def read(cls, problem: SearchProblem, asked: Optimization) -> "GroupedProblem":
        plan, spec, per = problem.plan, problem.plan.fitted.spec, asked.per or []
        if isinstance(asked.goal, Target):
            detail = say(
                "Many plans reach one target. With 'per', make it a constraint, and the goal max"
                " or min."
            )
            raise InvalidInput(detail, pointer="/goal")
        if problem.is_simulated:
            detail = say(
                "This figure or a constraint is simulated, as caps, lifetimes and peaks are, so it"
                " has"
                " no gradient for 'per'. Optimize each group with 'where'."
            )
            raise InvalidInput(detail, code="unsupported", pointer="/per")
        for name in set(per) & {*spec.named("outcome"), *asked.levers}:
            detail = say("'{name}' is not known before an option is chosen.", name=name)
            raise InvalidInput(detail, pointer="/per")
        every = asked.every if spec.time_column in per else None
        found = cls(problem, asked, KeyedRows.of(plan.fitted, plan.chosen, per, every), every)
        for lever in problem.levers:
            levels = plan.fitted.model.domains[lever.name].levels
            if levels > MOST_LEVELS or (levels and not found.is_separable):
                detail = say(
                    "With 'per', a lever may have up to {most} levels, and only where no lag or"
                    " rival"
                    " joins the groups. Optimize '{name}' on its own, or each group with 'where'.",
                    most=MOST_LEVELS,
                    name=lever.name,
                )
                raise InvalidInput(detail, code="unsupported", pointer="/levers")
        return found

    @cached_property
    def _max_lag(self) -> int:
        return self.problem.plan.fitted.model.max_lag(set(self.asked.levers), self.problem.names)

    @cached_property
    def _of_units(self) -> Ints:
        """Each entity's group, or one of its groups."""
        panel = self.problem.plan.fitted.factual.panel
        found = np.full(panel.units, -1)
        found[panel.unit[self.groups.rows]] = self.groups.codes
        return found

    @cached_property
    def is_separable(self) -> bool:
        fitted = self.problem.plan.fitted
        whole = (
            self._of_units[fitted.factual.panel.unit[self.groups.rows]] == self.groups.codes
        ).all()
        return bool(whole or not self._max_lag) and not fitted.model.spills(self.asked.levers)

    def codes_on(self, rows: Ints) -> Ints:
        """Of a run of rows that holds the chosen ones. Lags reach an entity's other rows."""
        unit = self.problem.plan.fitted.factual.panel.unit[rows]
        found = self._of_units[unit] if self._max_lag else np.full(len(rows), -1)
        found[self.groups.rows - rows[0]] = self.groups.codes
        return found

    @cached_property
    def levers(self) -> list[GroupLever]:
        return list(map(self._lever, self.problem.levers))

    def _lever(self, lever: SearchedLever) -> GroupLever:
        codes, base = self.groups.codes, lever.baseline
        domain, counts, totals = (
            lever.plan.fitted.model.domains[lever.name],
            np.bincount(codes),
            np.bincount(codes, base),
        )
        zero, one = np.zeros(len(base)), np.ones(len(base))
        if domain.levels:
            usual = np.bincount(
                codes * domain.levels + base.astype(int), None, len(counts) * domain.levels
            )
            home = usual.reshape(len(counts), -1).argmax(axis=1) * 1.0
            return GroupLever(
                lever.name, zero, one, 0 * home, 0 * home + domain.levels - 1, home, 1, True
            )
        shares = np.where(totals[codes], base, 1) / np.where(totals, totals, counts)[codes]
        offset, rate, home = {
            "set": (zero, one, totals / counts),
            "shift": (base, one, 0 * totals),
            "scale": (zero, base, 0 * totals + 1),
            "total": (base * (totals[codes] == 0), shares, totals),
        }[lever.vary]
        low, high, ranges = np.array(home, float), np.array(home, float), self._ranges(lever)
        for group, at in enumerate(
            np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
        ):
            if len(at := at[rate[at] != 0]):
                ends = for_most_rows((ranges[:, group, None] - offset[at]) / rate[at])
                bounds = np.array(
                    [np.minimum(domain.low, base[at]), np.maximum(domain.high, base[at])]
                )
                least, most = np.sort((bounds - offset[at]) / rate[at], axis=0)
                ends = (
                    ends
                    if lever.vary == "set"
                    else (min(*ends, home[group]), max(*ends, home[group]))
                )
                low[group], high[group] = np.clip(ends, least.max(), most.min())
        if (share := self.asked.max_change) is not None:
            rates = np.abs(np.bincount(codes, rate))
            reach = share * np.abs(totals) / np.where(rates, rates, np.inf)
            low, high = np.clip([low, high], home - reach, home + reach)
        return GroupLever(
            lever.name, offset, rate, low, high, np.asarray(home, float), lever.step, False
        )

    def _ranges(self, lever: SearchedLever) -> Floats:
        """[2, group]."""
        if not self.asked.extrapolate:
            return self._observed(lever)
        ends = lever_range(lever.plan, lever.name, list(self.problem.own_rules.values()), True)
        return np.repeat(np.array(ends)[:, None], len(self.groups.keys), axis=1)

    @cached_property
    def _kinds(self) -> tuple[Ints, Ints]:
        """Of all rows, and of each group. Groups that differ only in time are of one kind."""
        fitted = self.problem.plan.fitted
        times = (fitted.spec.time_column, *fitted.spec.time_parts)
        columns = [fitted.factual.values[n] for n in self.asked.per or () if n not in times]
        kind = joint_codes([*columns], fitted.factual.rows)
        return kind, kind[self.groups.rows[np.unique(self.groups.codes, True)[1]]]

    def _observed(self, lever: SearchedLever) -> Floats:
        """[2, group]: where the lever has been, on rows of the group's kind at any time."""
        fitted, (kind, of_groups) = lever.plan.fitted, self._kinds
        known = np.flatnonzero(fitted.frame.known(lever.name))
        values, ends = fitted.factual.values[lever.name], np.full((2, kind.max() + 1), np.nan)
        if privacy := fitted.spec.privacy:  # An end would be one subject's value.
            subjects = fitted.selector.values.get(privacy.subject, fitted.factual.panel.step)
            known = known[np.argsort(kind[known])]
            for rows in np.split(known, np.flatnonzero(np.diff(kind[known])) + 1):
                if len(np.unique(subjects[rows])) >= privacy.min_group:
                    shared = shared_range(privacy.min_group, subjects[rows], values[rows])
                    ends[:, kind[rows[0]]] = shared or values[rows].mean()
        else:
            for end, extreme in zip(ends, (np.fmin, np.fmax), strict=True):
                extreme.at(end, kind[known], values[known])
        found, anywhere = ends[:, of_groups], lever_range(lever.plan, lever.name, [], False)
        return np.where(np.isnan(found), np.array(anywhere)[:, None], found)

    def untried(self, point: Floats) -> dict[str, int]:
        """For each lever, the groups whose setting is one that their kind has never had."""
        fitted, codes, found = self.problem.plan.fitted, self.groups.codes, {}
        for lever, own, settings in zip(self.problem.levers, self.levers, point, strict=True):
            if own.is_discrete:
                (kind, of_groups), levels = self._kinds, fitted.model.domains[own.name].levels
                known = np.flatnonzero(fitted.frame.known(own.name))
                had = kind[known] * float(levels) + fitted.factual.values[own.name][known]
                found[own.name] = int(np.sum(~np.isin(of_groups * float(levels) + settings, had)))
            elif self.asked.extrapolate:
                (low, high), values = self._observed(lever), own.offset + own.rate * settings[codes]
                is_outside = (values < low[codes]) | (values > high[codes])
                shares = np.bincount(codes, is_outside) / np.bincount(codes)
                found[own.name] = int(np.sum(shares > OUTSIDE_SHARE))
        return {name: count for name, count in found.items() if count}

    def _amounts(self, point: Floats) -> list[tuple[str, Any, Floats]]:
        """Each lever's kinds of change, with an amount for each group that has that kind."""
        found: list[tuple[str, Any, Floats]] = []
        for lever, own, settings in zip(self.problem.levers, self.levers, point, strict=True):
            if lever.vary != "total":
                found.append((lever.name, lever.vary, settings))
                continue
            scales = settings / np.where(own.home, own.home, np.nan)
            shifts = np.where(own.home, np.nan, settings / np.bincount(self.groups.codes))
            found += [(lever.name, "scale", scales), (lever.name, "shift", shifts)]
        return [one for one in found if not np.isnan(one[2]).all()]

    def actions(self, point: Floats) -> list[Action]:
        chosen, per_row = self.problem.plan.chosen, self.groups.per_row
        return [
            Action(name, kind, per_row(its), chosen) for name, kind, its in self._amounts(point)
        ]

    def intervention(self, point: Floats) -> Intervention:
        frame, found = self.problem.plan.fitted.frame, dict[str, list[Change]]()
        for name, kind, amounts in self._amounts(point):
            pairs = zip(self.groups.keys, amounts.tolist(), strict=True)
            each = [
                {"key": key, kind: frame.level(name, its)}
                for key, its in pairs
                if not np.isnan(its)
            ]
            found.setdefault(name, []).append(
                Change.model_validate({"each": each, "every": self.every})
            )
        return found
