"""One outcome's regression problem, and the families fitted to a sample of its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cfaas_compute.arrays import Floats, Ints
from cfaas_compute.fit.design import Family, Input, values_of
from cfaas_compute.fit.irls import FREE, Regression, RegressionTarget, regress
from cfaas_compute.fit.time_terms import NuisanceDesign
from cfaas_compute.parallel import ParallelMap
from cfaas_compute.scm.basis import Basis
from cfaas_compute.scm.links import Link
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.terms import CHUNK_ROWS, ar_scale

# The usual balance of bias and cost in cross-validation.
FOLDS = 5
# Families are chosen on this many rows, which bounds the time. The chosen are then refitted.
SAMPLE_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class RegressionProblem:
    """Arrays cover every row of the table; `rows` are those to learn from."""

    inputs: list[Input]
    target: RegressionTarget
    rows: Ints
    nuisance: NuisanceDesign
    earlier: list[Floats]
    """The outcome's own earlier steps."""
    parallel: ParallelMap = map
    lag_fill: Floats = field(default_factory=lambda: np.zeros(1))
    """[unit + 1]: what stands in `earlier` for a step that was not recorded."""
    sizes: Floats | None = None
    """[unit], where trends and seasons grow with an entity's size, as under a log link they do."""
    first_stages: dict[str, Floats] = field(default_factory=dict)
    """For each input that is a control function, the residuals of its lever's first stage."""

    def sample(self, most: int = SAMPLE_ROWS) -> Ints:
        """Rows enough to choose a model by, in the order of their folds."""
        rows, rng = self.rows, np.random.default_rng(0)
        if len(rows) > most:
            # Keep about 20 rows of each unit that is kept, or all that it has.
            share = most / min(len(rows), 20 * self.target.units)
            rows = rows[(rng.random(self.target.units) < share)[self.target.unit[rows]]]
            rows = np.sort(rng.permutation(rows)[:most])
        return rows[np.argsort(self.target.fold[rows], kind="stable")]

    def target_on(self, rows: Ints) -> RegressionTarget:
        """The target with its units renumbered, so that absent ones take no room."""
        present, unit = np.unique(self.target.unit[rows], return_inverse=True)
        return replace(self.target.take(rows), unit=unit, units=len(present))

    def nuisance_columns(self, link: Link, rows: Ints) -> Floats:
        """The columns that follow a family's own: earlier steps first, then the terms."""
        earlier = [ar_scale(link, values[rows]) for values in self.earlier]
        terms = self.nuisance.design(rows)
        if (sizes := self.sizes_under(link)) is not None:
            terms *= sizes[self.target.unit[rows]]
        return np.vstack([*earlier, terms])

    def sizes_under(self, link: Link) -> Floats | None:
        return self.sizes if link.curve in ("identity", "softplus") else None

    def groups(self, family: Family) -> Ints:
        """[column]: the groups of shared penalty. The first three own lags are not shrunk."""
        first = family.groups.max(initial=FREE) + 1
        earlier = np.where(np.arange(len(self.earlier)) < 3, FREE, first)
        terms = np.array(self.nuisance.groups, int)
        shifted = np.where(terms == FREE, FREE, terms + first + 1)
        return np.concatenate([family.groups, earlier, shifted]).astype(int)


@dataclass(frozen=True, eq=False)
class FamilyFit:
    family: Family
    regression: Regression
    losses: Floats
    """Each sampled row's loss when held out."""

    @property
    def size(self) -> int:
        """How many of the coefficients are the family's."""
        return len(self.family.groups)


class CrossValidator:
    """Fits families to the same rows through the same link."""

    def __init__(self, problem: RegressionProblem, rows: Ints, basis: Basis, link: Link) -> None:
        self.problem, self.rows, self.link = problem, rows, link
        self.target = problem.target_on(rows)
        self.nuisance_columns = problem.nuisance_columns(link, rows)
        self.use(basis)

    def use(self, basis: Basis) -> None:
        self.basis = basis
        self.features: Floats = basis.features(values_of(self.problem.inputs, self.rows))

    def design(self, family: Family) -> Floats:
        return np.vstack([family.design(self.features), self.nuisance_columns])

    def fit(self, family: Family, start: Floats | None = None) -> FamilyFit:
        if start is None:
            start = self.link.score((self.target.values + self.target.values.mean()) / 2)
            start = start - self.target.offset
        groups = self.problem.groups(family)
        regression = regress(self.design(family), groups, self.target, self.link, start)
        return FamilyFit(family, regression, self.target.losses(self.link, regression.held_out))


def folds_of(panel: Panel) -> Ints:
    """Interleaved blocks of time, staggered across units. With no time, rows at random."""
    steps = int(panel.step[-1]) + 1
    if steps < FOLDS:
        return np.random.default_rng(0).permutation(len(panel.step)) % FOLDS
    return (panel.step // max(steps // (12 * FOLDS), 1) + panel.unit) % FOLDS


def chunks(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + CHUNK_ROWS] for start in range(0, len(rows), CHUNK_ROWS))
