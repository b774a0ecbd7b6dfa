"""Records that are not in the table, as causes that the model can read.

A cell that is empty, or holds a level that the table lacks, is unknown. Its row is then scored with
the values of DONORS of the table's rows in its place, and takes their mean and their spread.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.frame import Frame
from cfaas.engine.hidden import owner, part_of
from cfaas.engine.privacy import unshown_levels
from cfaas.engine.targeting.expecting import CHUNK_ROWS, donors_of, over_donors
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.fit.tails import most_bend
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, PerRow, Scenario
from cfaas_compute.scm.model import DistributedLag, Formula, Spillover
from cfaas_compute.searches.margins import margins_of
from cfaas_compute.simulation.forcing import Forced, Forcing
from cfaas_compute.targeting.expectation import Causes, Expectation, Values


def wanted_columns(plan: ResolvedQuestion) -> list[str]:
    """Those that new rows must have. It refuses a question that new rows cannot answer."""
    fitted, model, asked = plan.fitted, plan.fitted.model, plan.question
    for name in ("where", "window", "when", "horizon"):
        if getattr(asked, name) is not None:
            detail = say(
                "'{field}' chooses the table's rows, so it cannot go with 'rows'.", field=name
            )
            raise InvalidInput(detail, pointer=f"/{name}")
    causes = {cause for name in plan.aggregation.names for cause in model.lags[name]}
    nodes = {name: model.nodes[name] for name in sorted(causes & model.nodes.keys())}
    for name, node in nodes.items():
        is_joined = isinstance(node, DistributedLag | Spillover) or node.max_lag
        follows = name in fitted.spec.followers and not isinstance(node, Formula)
        if is_joined or follows or fitted.frame.lifetime:
            detail = say(
                "'{name}' depends on other rows or on its own record, which new rows lack. Ask with"
                " 'horizon' and 'assume', or add the rows to the table.",
                name=owner(getattr(node, "source", name)),
            )
            raise InvalidInput(detail, code="unsupported", pointer="/rows")
    wanted = {name for name in causes - nodes.keys() if not part_of(name)}
    wanted -= set_in_both_arms(plan)
    for action in (one for arm in plan.arms for one in arm.actions):
        wanted |= _read_by(plan, action)
    learned = (model.mechanisms[name] for name in nodes.keys() & model.mechanisms.keys())
    if any(len(its.nuisance.entity_effects) > 1 for its in learned):
        wanted |= set(fitted.spec.entities)
    return sorted(wanted)


def set_in_both_arms(plan: ResolvedQuestion) -> set[str]:
    """The variables whose own values no row keeps."""

    def is_whole(action: Action) -> bool:
        on, chosen = action.on, plan.chosen
        is_everywhere = on.span == chosen.span and (not on.filters or on is chosen)
        return action.kind == "set" and is_everywhere and not isinstance(action.amount, PerRow)

    before, after = ({one.name for one in arm.actions if is_whole(one)} for arm in plan.arms)
    return before & after


def _read_by(plan: ResolvedQuestion, action: Action) -> set[str]:
    read = {one.key for one in action.on.filters if not isinstance(one.key, tuple)}
    read |= action.amount.names if isinstance(action.amount, Expression) else set()
    read |= {action.name} if action.kind in ("shift", "scale") else set()
    changes = (plan.question.intervention or {}, plan.question.versus or {})
    is_total = any(one.is_total for its in changes for one in its.get(action.name, ()))
    given = plan.fitted.frame.columns.keys() - plan.fitted.model.nodes.keys()
    is_plain = action.on.span == plan.chosen.span and not isinstance(action.amount, PerRow)
    if is_total or not is_plain or not read <= given:
        detail = say(
            "On new rows, a change to '{name}' may use only the rows' own levers, conditions and"
            " labels, and no total, time or 'each'.",
            name=action.name,
        )
        raise InvalidInput(detail, code="unsupported", pointer="/intervention")
    return set(map(str, read))


@dataclass
class Strays:
    """Numbers of rows, in the arm that has more."""

    outside: Counter[str] = field(default_factory=Counter)
    """For each variable, where a change takes it out of the table's range."""
    clipped: Counter[str] = field(default_factory=Counter)
    broken: Counter[str] = field(default_factory=Counter)
    """For each of the spec's constraints."""


def _breaks(rule: Expression, values: Mapping[str, Floats]) -> Flags:
    with np.errstate(all="ignore"):
        margins = [evaluate(margin, values, np) for margin in margins_of(rule)]
    return np.asarray(np.any([its < 0 for its in np.broadcast_arrays(*margins)], axis=0))


@dataclass(frozen=True, eq=False)
class NewRows:
    plan: ResolvedQuestion
    table: pl.DataFrame

    @cached_property
    def values(self) -> dict[str, Floats]:
        """NaN where a cell is unknown."""
        frame, found = self.plan.fitted.frame, {}
        for name in wanted_columns(self.plan):
            if name not in self.table.columns:
                detail = say(
                    "The rows have no column '{name}'. Add it, or set it in both 'intervention' and"
                    " 'versus'.",
                    name=name,
                )
                raise InvalidInput(detail, code="missing_column", pointer="/rows")
            found[name] = coded(frame, name, self.table.get_column(name).alias(""))
            if frame.spec.privacy and name not in (
                *frame.spec.entities,
                frame.spec.privacy.subject,
            ):
                shown = self.plan.fitted.shown_catalog.columns[name]
                is_rare = np.isin(found[name], unshown_levels(frame.columns[name], shown))
                found[name] = np.where(is_rare, np.nan, found[name])
        return found

    @cached_property
    def unknown(self) -> dict[str, Flags]:
        return {name: its for name, one in self.values.items() if (its := np.isnan(one)).any()}

    @cached_property
    def outside(self) -> dict[str, int]:
        """For each number, the rows that lie outside the table's range."""
        found = {name: int(self._is_outside(name, its).sum()) for name, its in self.values.items()}
        return {name: count for name, count in found.items() if count}

    @cached_property
    def is_far(self) -> Flags:
        """Rows so far outside the table's range that a curve could undo all that is known."""
        fitted, found = self.plan.fitted, np.zeros(self.table.height, bool)
        for name in self.outside:
            column, values = fitted.shown_catalog.columns[name], self.values[name]
            assert column.low is not None and column.high is not None
            if fitted.model.is_learned_effect(name, self.plan.outcome) and column.low < column.high:
                beyond = np.abs(values - values.clip(column.low, column.high))
                found |= most_bend(beyond, column.high - column.low) > beyond
        return found

    def _is_outside(self, name: str, values: Floats) -> Flags:
        column = self.plan.fitted.shown_catalog.columns[name]
        if column.low is None or column.high is None:
            return np.zeros(len(values), bool)
        margin = 0.01 * (column.high - column.low)
        return (values < column.low - margin) | (values > column.high + margin)

    @cached_property
    def strays(self) -> "Strays":
        """What the changes do to these rows. A question's checks see only the table's."""
        fitted, count, found = self.plan.fitted, self.table.height, Strays()
        causes = Causes(self.values, np.zeros(count, int))
        for arm in self.plan.arms:
            clipped = Counter[str]()
            forced = self._forcing(arm, causes, clipped).forced
            found.clipped |= clipped
            after = self.values | {name: its.values for name, its in forced.items()}
            moved = {n: its.acted & (its.values != self.values.get(n)) for n, its in forced.items()}
            for name, is_moved in moved.items():
                is_outside = is_moved & self._is_outside(name, after[name])
                found.outside |= Counter({name: int(is_outside.sum())})
            for text, rule in fitted.constraints.items():
                if rule.names & moved.keys() and rule.names <= after.keys():
                    is_broken = np.any([moved[name] for name in rule.names & moved.keys()], axis=0)
                    is_broken &= _breaks(rule, after)
                    found.broken |= Counter({text: int(is_broken.sum())})
        return found

    def expected(
        self, expectation: Expectation, rows: Ints, should_stop: Stop
    ) -> Iterator[list[Values]]:
        """Under each arm, for one run of the `rows` after another.

        Where any cell is unknown, values have a further draw for each donor.
        """
        for at in (rows[start : start + CHUNK_ROWS] for start in range(0, len(rows), CHUNK_ROWS)):
            if should_stop():
                raise TimeoutError
            if self.unknown:
                is_doubted = np.any([its[at] for its in self.unknown.values()], axis=0)
                yield over_donors(partial(self._arms, expectation), at, is_doubted, self._donors)
            else:
                yield self._arms(expectation, at, np.full(len(at), self._donors[0]))

    @cached_property
    def _donors(self) -> Ints:
        return donors_of(self.plan.fitted, self.values)

    @cached_property
    def _latest(self) -> tuple[dict[tuple[float, ...], int], int]:
        """Each entity's last row, and the table's. One with no empty cause is preferred."""
        fitted = self.plan.fitted
        rows = np.arange(fitted.frame.rows)
        causes = fitted.frame.missing.keys() & self.plan.causes.keys() - fitted.model.nodes.keys()
        rows = rows[
            np.argsort(np.all([rows >= 0, *map(fitted.frame.known, causes)], axis=0), kind="stable")
        ]
        last = np.zeros(fitted.factual.panel.units, int)
        last[fitted.factual.panel.unit[rows]] = rows
        keys = zip(
            *(fitted.factual.values[name][last] for name in fitted.spec.entities), strict=True
        )
        return dict(zip(keys, last.tolist(), strict=False)), int(rows[-1])

    def _arms(self, expectation: Expectation, at: Ints, donors: Ints) -> list[Values]:
        fitted, values = self.plan.fitted, {}
        for name, its in self.values.items():
            values[name] = its[at]
            if name in self.unknown:
                values[name] = np.where(
                    self.unknown[name][at], fitted.factual.values[name][donors], its[at]
                )
        # A control function has the mean 0, and a new row has no residual of its own.
        values |= {name: np.zeros(len(at)) for name in self.plan.causes if part_of(name)}
        latest, last = self._latest
        like = np.full(len(at), last)
        if fitted.spec.entities and values.keys() >= set(fitted.spec.entities):
            keys = zip(*(values[name].tolist() for name in fitted.spec.entities), strict=True)
            like = np.array([latest.get(key, -1) for key in keys])
            if (like < 0).any() and not self.unknown.keys() & set(fitted.spec.entities):
                detail = say(
                    "The table has no such combination of {names}.",
                    names=", ".join(fitted.spec.entities),
                )
                raise InvalidInput(detail, code="unknown_level", pointer="/rows")
            like = np.where(like < 0, donors, like)
        causes = Causes(values, like)
        return [expectation.of(causes, self._forcing(arm, causes)) for arm in self.plan.arms]

    def _forcing(
        self, arm: Scenario, causes: Causes, clipped: Counter[str] | None = None
    ) -> Forcing:
        forced, count = dict[str, Forced](), len(causes.like)
        for action in arm.actions:
            name, acted = action.name, np.ones(count, bool)
            for test in (one for one in action.on.filters if isinstance(one.key, str)):
                acted &= replace(test, values=causes.values[str(test.key)]).passes(slice(None))
            was = forced.get(name) or Forced(causes.values.get(name, np.zeros(count)), acted, acted)
            given, (slope, offset) = was.values, action.line
            if isinstance(action.amount, Expression):
                with np.errstate(all="ignore"):
                    given = evaluate(action.amount, causes.values, np)
            domain = self.plan.fitted.model.domains[name]
            ends = np.minimum(domain.low, was.values), np.maximum(domain.high, was.values)
            wanted = slope * given + offset
            values = np.where(acted, np.clip(wanted, *ends), was.values)
            if clipped is not None:
                clipped[name] += int(np.sum(acted & ((wanted < ends[0]) | (wanted > ends[1]))))
            forced[name] = Forced(values, acted | was.acted, acted)
        return Forcing(forced)


def coded(frame: Frame, name: str, cells: pl.Series) -> Floats:
    """As the model's arrays hold them, with NaN for an empty cell or an unknown level."""
    variable, levels = frame.spec.variables.get(name), frame.columns[name].levels
    fill = variable.fill if variable else None
    if not levels:
        if not cells.dtype.is_numeric():
            # One cell of text makes text of all the numbers beside it.
            text = cells.cast(pl.String).drop_nulls()
            for word in text.filter(text.cast(pl.Float64, strict=False).is_null()).head(1):
                frame.code(name, word, "/rows")
        found = cells.cast(pl.Float64).to_numpy()
        found = np.where(np.isfinite(found), found, np.nan)
        return (
            found
            if fill is None
            else np.nan_to_num(found, nan=0 if isinstance(fill, str) else fill)
        )

    def code(value: object) -> float:
        try:
            return np.nan if value is None else frame.code(name, value)
        except InvalidInput:
            return np.nan

    distinct = cells.drop_nulls().unique()
    codes = pl.Series([code(value) for value in distinct], dtype=pl.Float64)
    known = cells.replace_strict(distinct, codes, default=code(fill), return_dtype=pl.Float64)
    return known.fill_null(code(fill)).to_numpy()
