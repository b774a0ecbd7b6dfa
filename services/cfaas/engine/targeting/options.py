"""A lever's options, checked against a model, and each row's doubly robust score under each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cfaas.engine.answer.keyed import names_each_row
from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import joint_codes
from cfaas.engine.privacy import unshown_levels
from cfaas.engine.searches.varying import moving
from cfaas.engine.targeting.expecting import check_expectable, expectation_of, expected_on
from cfaas.errors import InvalidInput, suggest
from cfaas.messages import say
from cfaas.schemas.question import Change, Question
from cfaas.schemas.searches import question_of
from cfaas.schemas.targeting import Policy
from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.diagnostics.propensity import MOST_LEVELS, fit_propensity
from cfaas_compute.fit.design import Input
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.interventions import Scenario
from cfaas_compute.targeting.scores import Sample
from cfaas_compute.targeting.trees import Feature

FEWEST_ROWS = 50
"""That have had an option."""
FEWEST_CLUSTERS = 40
MOST_CELLS = 40_000_000
"""Rows times the columns that rules may test."""


@dataclass(frozen=True, eq=False)
class PolicyPlan:
    plan: ResolvedQuestion
    asked: Policy
    moved: ResolvedQuestion
    codes: list[float]
    """The options, as the lever's array has them."""
    using: list[str]

    @classmethod
    def read(cls, asked: Policy, resolve: Callable[[Question], ResolvedQuestion]) -> "PolicyPlan":
        plan = resolve(question_of(asked))
        fitted, lever, moved = plan.fitted, asked.lever, moving(plan, [asked.lever], "/lever")
        check_expectable(moved)
        _check_lever(moved, lever)
        using = list(dict.fromkeys(asked.using or conditions_of(fitted, plan.outcome)))
        _check_using(plan, lever, using)
        found = cls(plan, asked, moved, _codes(plan, asked), using)
        for code in found.codes:
            if np.sum(fitted.factual.values[lever][found.rows] == code) < FEWEST_ROWS:
                detail = say(
                    "Fewer than {count} of these rows have had {lever} at {level!r}, which is too"
                    " few"
                    " to judge a rule by. For a number, optimize it with 'per'.",
                    count=FEWEST_ROWS,
                    lever=lever,
                    level=fitted.frame.level(lever, code),
                )
                raise InvalidInput(detail, code="too_few_rows", pointer="/options")
        return found

    @cached_property
    def arms(self) -> list[Scenario]:
        frame, lever = self.plan.fitted.frame, self.asked.lever
        changes = ([Change(set=frame.level(lever, code))] for code in self.codes)
        return [Scenario((self.plan.reader.actions_on(lever, its, "/options"),)) for its in changes]

    @cached_property
    def rows(self) -> Ints:
        """Those that can judge a rule: their option and their outcome were recorded."""
        names = [self.asked.lever, self.plan.outcome]
        return self.plan.fitted.selector.known(self.plan.chosen, names).indices

    def propensities(self) -> Floats:
        """[option, rows]."""
        fitted, lever = self.plan.fitted, self.asked.lever
        if (stored := fitted.propensities.get(lever)) and not stored.residual_sd:
            return np.asarray(stored.expected[np.array(self.codes, int)][:, self.rows], float)
        values, history = fitted.factual.values, slice(0, fitted.frame.rows)
        inputs = [
            Input(
                name,
                values[name][history],
                is_category=fitted.frame.columns[name].kind == "category",
            )
            for name in conditions_of(fitted, self.plan.outcome)
        ]
        one, taken = np.zeros(fitted.frame.rows, int), values[lever][history]
        each = (
            fit_propensity((taken == its) * 1.0, 2, inputs, one, 1, self.rows) for its in self.codes
        )
        return np.array([its.expected[1, self.rows] for its in each if its], float)


def conditions_of(fitted: Fitted, outcome: str) -> list[str]:
    return [name for name in fitted.spec.named("condition") if name in fitted.model.lags[outcome]]


def features_of(fitted: Fitted, names: list[str], rows: Ints) -> list[Feature]:
    """Under `privacy` no test can name a rare level, or cut among the extreme values."""
    found = []
    for name in names:
        column, shown = fitted.frame.columns[name], fitted.shown_catalog.columns[name]
        values = np.where(fitted.frame.known(name)[rows], fitted.factual.values[name][rows], np.nan)
        if column.levels:
            values[np.isin(values, unshown_levels(column, shown))] = np.nan
        else:
            values = values.clip(shown.low or 0.0, shown.high or 0.0)
        found.append(Feature(values, bool(column.levels)))
    return found


def means_under(
    fitted: Fitted, outcome: str, arms: list[Scenario], rows: Ints, should_stop: Stop = bool
) -> Floats:
    """[arm, rows]."""
    chunks = expected_on(expectation_of(fitted, [outcome], False), fitted, arms, rows, should_stop)
    return np.hstack([[arm[outcome][0] for arm in chunk] for chunk in chunks])


def sample_of(fitted: Fitted, rows: Ints, is_mean: bool) -> Sample:
    """Clusters are the spec's or the fit's; else many entities; else runs of steps."""
    spec, panel, values = fitted.spec, fitted.factual.panel, fitted.factual.values
    found = (str(check.get("clustered_by")) for check in fitted.checks)
    names = spec.clusters or [name for name in found if name in spec.labels][:1]
    clusters = rows
    if names:
        clusters = joint_codes([values.get(name, panel.step)[rows] for name in names], len(rows))
    elif len(np.unique(panel.unit[rows])) >= FEWEST_CLUSTERS:
        clusters = panel.unit[rows]
    elif (steps := np.ptp(panel.step[rows]) + 1) >= FEWEST_CLUSTERS:
        clusters = (panel.step[rows] - panel.step[rows].min()) * FEWEST_CLUSTERS // steps
    weights = values[spec.weight][rows] if spec.weight and is_mean else np.ones(len(rows))
    return Sample(weights, clusters)


def obstacle(fitted: Fitted, lever: str, outcome: str) -> str | None:
    """Why rows that had one option cannot stand for rows like them that had another."""
    model, causes = fitted.model, fitted.model.lags[outcome]
    if lever not in causes:
        return say("The spec gives '{lever}' no way to '{outcome}'.", lever=lever, outcome=outcome)
    if causes[lever] or any(
        n in causes and its.source == lever for n, its in model.spillovers.items()
    ):
        return say(
            "'{lever}' acts on other rows too, so no one row shows its effect. Optimize it with"
            " 'per'.",
            lever=lever,
        )
    if fitted.spec.variables[lever].instruments:
        return say(
            "'{lever}' has instruments, so its record is confounded and cannot judge a rule. A"
            " trial"
            " that assigns it at random could.",
            lever=lever,
        )
    if any(name in causes and lever in its for name, its in fitted.collinear_inputs.items()):
        return say(
            "'{lever}' never moved on its own, so its effect is unknown. Run a trial of it.",
            lever=lever,
        )
    return None


def _check_lever(moved: ResolvedQuestion, lever: str) -> None:
    if detail := obstacle(moved.fitted, lever, moved.outcome):
        raise InvalidInput(detail, code="unsupported", pointer="/lever")
    if not (moved.aggregation.is_plain or moved.aggregation.is_weighted):
        detail = say(
            "A rule needs an outcome that is a sum or a mean of its rows, and not a ratio."
        )
        raise InvalidInput(detail, code="unsupported", pointer="/outcome")


def _check_using(plan: ResolvedQuestion, lever: str, using: list[str]) -> None:
    fitted, spec = plan.fitted, plan.fitted.spec
    if not using:
        raise InvalidInput(
            say("Name the columns that rules may test, in 'using'."), pointer="/using"
        )
    for name in (plan.question.where or {}).keys() & fitted.frame.columns.keys():
        _check_earlier(fitted, lever, name, "/where")
    for name in using:
        if name not in fitted.frame.columns:
            hint = suggest(name, fitted.frame.columns)
            detail = say("'{name}' is not a column. {hint}", name=name, hint=hint)
            raise InvalidInput(detail, code="unknown_variable", pointer="/using")
        _check_earlier(fitted, lever, name, "/using")
        if names_each_row(fitted, name) or (spec.privacy and name == spec.privacy.subject):
            detail = say(
                "A rule cannot test '{name}', which names single rows or subjects.", name=name
            )
            raise InvalidInput(detail, code="group_too_small", pointer="/using")
    if plan.chosen.count * len(using) > MOST_CELLS:
        detail = say(
            "Rows times the columns in 'using' may be at most {most:,}. Use fewer of either.",
            most=MOST_CELLS,
        )
        raise InvalidInput(detail, code="too_many_rows", pointer="/using")


def _check_earlier(fitted: Fitted, lever: str, name: str, pointer: str) -> None:
    if name in fitted.spec.named("outcome") or lever in fitted.model.lags[name]:
        detail = say("'{name}' is not known before an option is chosen.", name=name)
        raise InvalidInput(detail, pointer=pointer)


def _codes(plan: ResolvedQuestion, asked: Policy) -> list[float]:
    frame, lever = plan.fitted.frame, asked.lever
    if asked.options:
        codes = [frame.code(lever, one, "/options") for one in asked.options]
        if len(set(codes)) < len(codes):
            raise InvalidInput(say("Name each option once."), pointer="/options")
        return codes
    column = frame.columns[lever]
    # A capacity counts the rows that leave the first option, which only a binary makes plain.
    if (
        not 2 <= len(column.levels) <= MOST_LEVELS
        or (asked.capacity and column.kind != "binary")
        or unshown_levels(column, plan.fitted.shown_catalog.columns[lever])
    ):
        detail = say("List the 'options' of '{lever}', with the default one first.", lever=lever)
        raise InvalidInput(detail, pointer="/options")
    counts = np.bincount(
        plan.fitted.factual.values[lever].astype(int), minlength=len(column.levels)
    )
    order = np.arange(2) if column.kind == "binary" else np.argsort(-counts, kind="stable")
    return [float(code) for code in order]
