"""Records that are not in the table, as causes that the model can read.

A cell that is empty, or holds a level that the table lacks, is unknown. Its row is then scored with
the values of DONORS of the table's rows in its place, and takes their mean and their spread.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.frame import Frame
from cfaas.engine.hidden import owner, part_of
from cfaas.engine.targeting.expecting import CHUNK_ROWS
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas_compute.arrays import Flags, Floats, Ints, evenly
from cfaas_compute.scm.counterfactual import Stop
from cfaas_compute.scm.formula import Expression, evaluate
from cfaas_compute.scm.interventions import Action, PerRow, Scenario
from cfaas_compute.scm.model import DistributedLag, Formula, Spillover
from cfaas_compute.simulation.forcing import Forced, Forcing
from cfaas_compute.targeting.expectation import Causes, Expectation, Values

DONORS = 16


def wanted_columns(plan: ResolvedQuestion) -> list[str]:
    """Those that new rows must have. It refuses a question that new rows cannot answer."""
    fitted, model, asked = plan.fitted, plan.fitted.model, plan.question
    for field in ("where", "window", "when", "horizon"):
        if getattr(asked, field) is not None:
            detail = say(
                "'{field}' chooses the table's rows, so it cannot go with 'rows'.", field=field
            )
            raise InvalidInput(detail, pointer=f"/{field}")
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
    wanted -= set.intersection(*(_set_outright(arm) for arm in plan.arms))
    for action in (one for arm in plan.arms for one in arm.actions):
        wanted |= _read_by(plan, action)
    learned = (model.mechanisms[name] for name in nodes.keys() & model.mechanisms.keys())
    if any(len(its.nuisance.entity_effects) > 1 for its in learned):
        wanted |= set(fitted.spec.entities)
    return sorted(wanted)


def _set_outright(arm: Scenario) -> set[str]:
    return {one.name for one in arm.actions if one.kind == "set" and not one.on.filters}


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
        return found

    @cached_property
    def unknown(self) -> dict[str, Flags]:
        return {name: its for name, one in self.values.items() if (its := np.isnan(one)).any()}

    @cached_property
    def outside(self) -> dict[str, int]:
        """For each number, the rows that lie outside the table's range."""
        found = {}
        for name, values in self.values.items():
            if not self.plan.fitted.frame.columns[name].levels:
                low, high = self.plan.fitted.ends(name)
                margin = 0.01 * (high - low)
                found[name] = int(np.sum((values < low - margin) | (values > high + margin)))
        return {name: count for name, count in found.items() if count}

    def expected(
        self, expectation: Expectation, rows: Ints, should_stop: Stop
    ) -> Iterator[list[Values]]:
        """Under each arm, for one run of the `rows` after another.

        Where any cell is unknown, values have a further draw for each donor.
        """
        for at in (rows[start : start + CHUNK_ROWS] for start in range(0, len(rows), CHUNK_ROWS)):
            if should_stop():
                raise TimeoutError
            found = self._arms(expectation, at, np.full(len(at), self._donors[0]))
            if self.unknown:
                doubted = np.flatnonzero(np.any([its[at] for its in self.unknown.values()], axis=0))
                donors = np.repeat(self._donors, len(doubted))
                each = len(doubted) and self._arms(
                    expectation, np.tile(at[doubted], DONORS), donors
                )
                for place, arm in enumerate(found):
                    for name, its in arm.items():
                        arm[name] = _averaged(its, each[place][name] if each else None, doubted)
            yield found

    @cached_property
    def _donors(self) -> Ints:
        frame, rows = self.plan.fitted.frame, np.arange(self.plan.fitted.frame.rows)
        complete = rows[np.all([rows >= 0, *map(frame.known, self.values)], axis=0)]
        rows = complete if len(complete) else rows
        return np.resize(rows[evenly(len(rows), DONORS)], DONORS)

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

    def _forcing(self, arm: Scenario, causes: Causes) -> Forcing:
        forced, count = dict[str, Forced](), len(causes.like)
        for action in arm.actions:
            name, acted = action.name, np.ones(count, bool)
            for test in (one for one in action.on.filters if isinstance(one.key, str)):
                acted &= replace(test, values=causes.values[str(test.key)]).passes(slice(None))
            was = forced.get(name) or Forced(causes.values.get(name, np.zeros(count)), acted, acted)
            given, (slope, offset) = was.values, action.line
            if isinstance(action.amount, Expression):
                given = evaluate(action.amount, causes.values, np)
            domain = self.plan.fitted.model.domains[name]
            ends = np.minimum(domain.low, was.values), np.maximum(domain.high, was.values)
            values = np.where(acted, np.clip(slope * given + offset, *ends), was.values)
            forced[name] = Forced(values, acted | was.acted, acted)
        return Forcing(forced)


def _averaged(plain: Floats, each: Floats | None, doubted: Ints) -> Floats:
    """`each` [width, donor · doubted] in the place of the doubted rows of `plain` [width, rows]."""
    found = np.vstack([plain, np.repeat(plain[:1], DONORS, axis=0)])
    if each is not None:
        each = each.reshape(len(each), DONORS, -1)
        mean = each.mean(axis=1)
        found[:, doubted] = np.vstack([mean, mean[0] + (each[0] - mean[0]) / np.sqrt(DONORS)])
    return found


def coded(frame: Frame, name: str, cells: pl.Series) -> Floats:
    """As the model's arrays hold them, with NaN for an empty cell or an unknown level."""
    variable, levels = frame.spec.variables.get(name), frame.columns[name].levels
    fill = variable.fill if variable else None
    if not levels:
        if not (cells.dtype.is_numeric() or cells.null_count() == len(cells)):
            frame.code(name, cells.drop_nulls()[0], "/rows")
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
