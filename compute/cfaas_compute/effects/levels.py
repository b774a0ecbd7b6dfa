"""How an effect on future rows moves when the forecast's level is wrong.

A learned outcome's forecast is off by one shift δ of its linear predictor, on all the rows. A row
then moves by δ · dμ/dη in each arm, and a formula by the chain rule. What the arms do not share is
the effect's part: all of it under a log link, and none for an additive outcome.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from cfaas_compute.arrays import Floats
from cfaas_compute.effects.estimate import Totals
from cfaas_compute.scm.formula import evaluate
from cfaas_compute.scm.model import CausalModel, Formula

NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class ForecastTotals(Totals):
    moves: Floats
    """[arm, group, outcome]: of the sums, with that learned outcome at the top of its interval."""
    shares: Floats
    """[group, outcome]: that rise as a share of the level, or 0 where errors are additive."""

    def nudged(self) -> Totals:
        """In place of the draws, it has a NUDGE of each move."""
        before, after = (
            its[:, :1] + NUDGE * np.pad(moves, ((0, 0), (1, 0)))
            for its, moves in zip((self.before, self.after), self.moves, strict=True)
        )
        return Totals(self.rows, self.recorded, before, after)


@dataclass(frozen=True, eq=False)
class LevelErrors:
    moves: dict[str, Floats]
    """For each measured name, [scenario, arm, group, outcome]."""
    shares: Floats

    def added_to(
        self, totals: dict[str, Totals], scenario: int = 0, first: int = 0
    ) -> dict[str, Totals]:
        """The `totals` are of a run of groups from the `first`."""
        groups = slice(first, first + len(next(iter(totals.values())).rows))
        return {
            name: ForecastTotals(
                **vars(its), moves=self.moves[name][scenario, :, groups], shares=self.shares[groups]
            )
            for name, its in totals.items()
        }


def learned_inputs(model: CausalModel, names: Collection[str]) -> set[str]:
    """Those that the names are, or read through formulas. Their errors hold the earlier ones'."""
    formulas = (its for name in names if isinstance(its := model.nodes.get(name), Formula))
    found = model.mechanisms.keys() & names
    return found.union(*(learned_inputs(model, its.inputs) for its in formulas))


def is_ratio(model: CausalModel, name: str) -> bool:
    mechanism = model.mechanisms[name]
    return mechanism.proportional or mechanism.link.curve in ("log", "logit")


def level_slope(model: CausalModel, name: str, values: Floats) -> Floats:
    """dμ/dη at the `values`. It is 0 on a bound, and where noise multiplies it grows with them."""
    mechanism, domain = model.mechanisms[name], model.domains[name]
    link = mechanism.link
    if mechanism.proportional and link.curve != "log":
        return values - domain.low
    return link.slope(link.score(values)) * ((values > domain.low) & (values < domain.high))


def slope_of(
    model: CausalModel, name: str, learned: str, values: Callable[[str], Floats]
) -> Floats:
    """d name / dη of the `learned` outcome, on the rows whose `values` are given."""
    if name == learned:
        return level_slope(model, name, values(name))
    node = model.nodes.get(name)
    if not (isinstance(node, Formula) and learned in learned_inputs(model, node.inputs)):
        return np.zeros(1)
    inputs, domain = {one: values(one) for one in node.inputs}, model.domains[name]
    nudged = {n: its + NUDGE * slope_of(model, n, learned, values) for n, its in inputs.items()}
    with np.errstate(all="ignore"):
        before, after = (
            np.clip(evaluate(node.expression, its, np), domain.low, domain.high)
            for its in (inputs, nudged)
        )
        return np.asarray(np.nan_to_num((after - before) / NUDGE, posinf=0, neginf=0))
