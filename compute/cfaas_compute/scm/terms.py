"""Nuisance terms: what moves an outcome besides its parents. An intervention leaves them alone.

Each term is a few columns of a regression, defined for any rows. They adjust for confounders that
follow time or belong to an entity.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from jax.tree_util import register_dataclass, register_static

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel

Columns = Callable[[Ints], Floats]
"""Gives [column, rows] for any rows, so that a large table is never held as a whole design."""

PERIOD, ENTITY = "period", "entity"

CHUNK_ROWS = 8192
"""A design of this many rows and a hundred columns takes a few megabytes."""


@dataclass(frozen=True, eq=False)
class Season:
    """Each step's place in a cycle, from 0 to 1, and the cycle's length in steps."""

    phase: Floats
    period: float


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows as they were recorded. `missing` marks the cells of `values` that were filled in."""

    panel: Panel
    values: Mapping[str, Floats]
    missing: Mapping[str, Flags] = field(default_factory=dict)
    seasons: Sequence[Season] = ()
    calendar: Mapping[str, Ints] = field(default_factory=dict)
    """Each step's slot in each cycle, such as its hour of the day."""

    def groups(self, name: str) -> Ints:
        """[rows]: each one's period, entity, or slot in a cycle of the calendar."""
        step, unit = self.panel.step, self.panel.unit
        return step if name == PERIOD else unit if name == ENTITY else self.calendar[name][step]

    def is_missing(self, name: str) -> Flags:
        absent = np.full(len(self.panel.step), name not in self.values)
        return self.missing.get(name, absent)

    def lagged(self, name: str, lags: int) -> list[Floats]:
        """x[t - 1] to x[t - lags] of the same unit, with NaN where none was recorded."""
        recorded = np.where(self.is_missing(name), np.nan, self.values.get(name, np.nan))
        tracks = self.panel.tracks(np.arange(len(recorded)), lags)
        return [tracks.earlier(recorded, lag) for lag in range(1, lags + 1)]


class Term(Protocol):
    @property
    def kind(self) -> str:
        """The part of an outcome that it belongs to, such as "trend" or "calendar"."""

    @property
    def size(self) -> int:
        """The number of columns."""

    def columns(self, data: Observations) -> Columns: ...


class LinearTrend(NamedTuple):
    """(t - centre) / spread."""

    centre: float
    spread: float

    @property
    def kind(self) -> str:
        return "trend"

    @property
    def size(self) -> int:
        return 1

    def columns(self, data: Observations) -> Columns:
        return lambda rows: (data.panel.step[rows][None] - self.centre) / self.spread


class LocalLevel(NamedTuple):
    """A ramp from -1/2 to 1/2 between each two knots. A ridge on them is a random walk's prior."""

    knots: Floats

    @property
    def kind(self) -> str:
        return "trend"

    @property
    def size(self) -> int:
        return len(self.knots) - 1

    def columns(self, data: Observations) -> Columns:
        starts, lengths = self.knots[:-1, None], np.diff(self.knots)[:, None]
        return lambda rows: np.clip((data.panel.step[rows] - starts) / lengths, 0, 1) - 0.5


class Harmonics(NamedTuple):
    """cos(2π k phase), then sin(2π k phase), for each order k of one of the seasons."""

    season: int
    orders: Ints

    @property
    def kind(self) -> str:
        return "calendar"

    @property
    def size(self) -> int:
        return 2 * len(self.orders)

    def columns(self, data: Observations) -> Columns:
        angle = 2 * np.pi * np.outer(self.orders, data.seasons[self.season].phase)
        by_step = np.vstack([np.cos(angle), np.sin(angle)])
        return lambda rows: by_step[:, data.panel.step[rows]]


@register_dataclass
@dataclass(frozen=True, eq=False)
class GroupMeans:
    """Some inputs' means in each row's group. The last is for a group that the fit did not see."""

    groups: str = field(metadata={"static": True})
    means: Floats  # [column, group + 1]

    @property
    def kind(self) -> str:
        return _KINDS.get(self.groups, "calendar")

    @property
    def size(self) -> int:
        return len(self.means)

    def columns(self, data: Observations) -> Columns:
        return self.columns_for(data.groups(self.groups))

    def columns_for(self, codes: Ints) -> Columns:
        return lambda rows: self.means[:, np.clip(codes[rows], -1, self.means.shape[1] - 1)]


@register_static
@dataclass(frozen=True)
class GroupEffects:
    """A dummy for each group. A ridge on them makes them random effects."""

    groups: str
    size: int

    @property
    def kind(self) -> str:
        return _KINDS.get(self.groups, "calendar")

    def columns(self, data: Observations) -> Columns:
        return self.columns_for(data.groups(self.groups))

    def columns_for(self, codes: Ints) -> Columns:
        return lambda rows: (codes[rows] == np.arange(self.size)[:, None]) * 1.0


_KINDS = {PERIOD: "trend", ENTITY: "entity"}


@dataclass(frozen=True)
class MissingIndicators:
    """1 where one of the `causes` is missing, or one of the outcome's own `lags`."""

    causes: tuple[str, ...]
    outcome: str
    lags: int
    kind = "missing"

    @property
    def size(self) -> int:
        return len(self.causes) + self.lags

    def flags(self, data: Observations) -> list[Flags]:
        earlier = data.lagged(self.outcome, self.lags) if self.lags else []
        return [*map(data.is_missing, self.causes), *map(np.isnan, earlier)]

    def columns(self, data: Observations) -> Columns:
        flags = self.flags(data)
        return lambda rows: np.array([part[rows] for part in flags], float)


def by_unit(table: Floats, unit: Ints) -> Floats:
    """`table` [unit + 1] on each row. Its last entry is for any unit that it does not list."""
    return table[np.where((unit >= 0) & (unit < len(table)), unit, -1)]


def ar_scale(link: Link, values: Floats, xp: Any = np) -> Floats:
    """An outcome's earlier values, on the scale on which they enter its linear predictor."""
    share = (values - link.origin) / link.scale
    return xp.log(xp.maximum(share, 0) + 0.1 * (share <= 0)) if link.curve == "log" else share


class Nuisance(NamedTuple):
    """The fitted terms of one mechanism."""

    terms: tuple[Term, ...]
    coefficients: tuple[Floats, ...]  # for each term, [column]
    entity_effects: Floats  # [unit + 1], read with `by_unit`
    lag_coefficients: Floats  # [lag]: of the outcome's own recorded values
    lag_fill: Floats  # [unit + 1]: what stands in for an earlier value that is missing
    entity_sizes: Floats  # [unit + 1]: what the terms are multiplied by

    def parts(self, data: Observations, outcome: str, link: Link) -> dict[str, Floats]:
        """What each kind of term adds to the linear predictor [rows]."""
        unit = data.panel.unit
        parts = {"entity": by_unit(self.entity_effects, unit)}
        chunks = np.array_split(np.arange(len(unit)), len(unit) // CHUNK_ROWS + 1)
        for term, coefficients in zip(self.terms, self.coefficients, strict=True):
            columns = term.columns(data)
            added = np.concatenate([coefficients @ columns(rows) for rows in chunks])
            parts[term.kind] = parts.get(term.kind, 0) + added * by_unit(self.entity_sizes, unit)
        if lags := len(self.lag_coefficients):
            earlier = filled_lags(data, outcome, lags, self.lag_fill)
            parts["own lags"] = self.lag_coefficients @ ar_scale(link, np.array(earlier))
        return parts


def filled_lags(data: Observations, outcome: str, lags: int, fill: Floats) -> list[Floats]:
    usual = by_unit(fill, data.panel.unit)
    return [np.where(np.isnan(found), usual, found) for found in data.lagged(outcome, lags)]
