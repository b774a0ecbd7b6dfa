"""Sum what two scenarios do to some outcomes, for the whole and by groups, with draws."""

from dataclasses import dataclass, field

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints, sum_by
from cfaas_compute.effects.sampling import Sample, sample_rows
from cfaas_compute.scm.counterfactual import Exact, Rollout, Rows, Shifter
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.interventions import Scenario


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each measured row's group."""

    codes: Ints
    size: int


@dataclass(frozen=True, eq=False)
class Totals:
    """One name's sums for each group. The moves are [group, 1 + DRAWS], or [group, 1]."""

    rows: Floats
    recorded: Floats
    before: Floats
    after: Floats


@dataclass(frozen=True, eq=False)
class Measurement:
    totals: list[dict[str, Totals]]
    """For the whole, then for each grouping."""
    errors: dict[str, float]
    """Bounds on how far each whole move may be from the exact one."""
    clipped: set[str] = field(default_factory=set)


class Run:
    """A scenario rolled out on some rows and on the history that they need."""

    def __init__(
        self, factual: Factual, scenario: Scenario, names: list[str], rows: Ints, shifter: Shifter
    ) -> None:
        self.rows = rows
        needed = rows_needed(factual, scenario, names, rows)
        self._places = slice(None) if len(needed) == len(rows) else needed.searchsorted(rows)
        whole: Rows = needed
        if len(needed) == needed[-1] - needed[0] + 1:
            whole = slice(int(needed[0]), int(needed[-1]) + 1)
        with_draws = isinstance(shifter, Exact) and shifter.with_draws
        self.rollout = Rollout(factual, whole, scenario.world(factual, whole, with_draws), shifter)

    def move(self, name: str) -> Floats:
        move = self.rollout.move(name)
        return np.zeros((len(self.rows), 1)) if move is None else move[self._places]

    def touched(self) -> Floats:
        """1 where anything was changed, even if the estimate of its effect is nothing."""
        rollout, touched = self.rollout, np.zeros(len(self.rows))
        for name in rollout.world.forced:
            touched[self.move(name)[:, 0] != 0] = 1
        return touched + bool(rollout.world.nudges)


def max_lag_of(factual: Factual, changed: set[str], names: list[str]) -> int:
    return max(
        (factual.model.lags[name].get(cause, 0) for name in names for cause in changed), default=0
    )


def rows_needed(factual: Factual, scenario: Scenario, names: list[str], rows: Ints) -> Ints:
    starts = [0] * bool(scenario.nudges) + [action.on.span.start for action in scenario.actions]
    since = int(factual.panel.step[min(starts, default=0)])
    return factual.panel.with_history(rows, max_lag_of(factual, scenario.changed, names), since)


def measure(
    arms: tuple[Scenario, Scenario],
    names: list[str],
    rows: Ints,
    groupings: list[Grouping],
    shifter: Shifter,
    judge: Exact,
    sampled_rows: int,
) -> Measurement:
    """`shifter` moves every row. `judge` moves a sample exactly, for the draws and the error.

    The first arm is the baseline. With `sampled_rows` of 0 there are neither draws nor errors.
    """
    factual = judge.factual
    runs = [Run(factual, arm, names, rows, shifter) for arm in arms]
    moves = {name: [run.move(name) for run in runs] for name in names}
    groupings = [Grouping(np.zeros(len(rows), int), 1), *groupings]
    sums = [
        {name: [sum_by(by.codes, move, by.size) for move in moves[name]] for name in names}
        for by in groupings
    ]
    errors = dict.fromkeys(names, 0.0)
    if sampled_rows:
        max_lag = max_lag_of(factual, arms[0].changed | arms[1].changed, names)
        sizes = _sizes(moves, runs[0].touched() + runs[1].touched() + max_lag > 0)
        codes = [by.codes for by in groupings[1:]]
        sample = sample_rows(factual.panel, rows, sizes, codes, max_lag, sampled_rows)
        if len(sample.places):
            judged = [Run(factual, arm, names, rows[sample.places], judge) for arm in arms]
            for name in names:
                drawn = [run.move(name) for run in judged]
                misses = [
                    d[:, 0] - m[sample.places, 0] for d, m in zip(drawn, moves[name], strict=True)
                ]
                errors[name] = sample.bound(misses[1] - misses[0])
                for by, found in zip(groupings, sums, strict=True):
                    pairs = zip(found[name], drawn, strict=True)
                    found[name] = [_with_draws(point, each, sample, by) for point, each in pairs]
    totals = []
    for by, found in zip(groupings, sums, strict=True):
        counts = np.bincount(by.codes, minlength=by.size).astype(float)
        recorded = {
            n: sum_by(by.codes, factual.values[n][rows, None], by.size)[:, 0] for n in names
        }
        totals.append({name: Totals(counts, recorded[name], *found[name]) for name in names})
    return Measurement(totals, errors, runs[0].rollout.clipped | runs[1].rollout.clipped)


def _sizes(moves: dict[str, list[Floats]], touched: Flags) -> Floats:
    sizes: Floats = touched / max(int(touched.sum()), 1)
    for before, after in moves.values():
        gap = np.nan_to_num(np.abs(after - before)[:, 0])
        sizes = sizes + 2 * gap / (gap.sum() or 1.0)
    return sizes


def _with_draws(point: Floats, drawn: Floats, sample: Sample, by: Grouping) -> Floats:
    if drawn.shape[1] == 1:
        return np.repeat(point, 1 + DRAWS, axis=1)
    deviations = sample.sums(drawn[:, 1:] - drawn[:, :1], by.codes, by.size)
    seen = np.bincount(by.codes[sample.places], minlength=by.size)
    if by.size > 1 and (sample.weights != 1).any():
        # A thinly sampled group leans on the others, as though it were as sure as they are.
        moved = sample.sums(drawn[:, :1], by.codes, by.size)
        usual = np.sqrt((deviations**2).sum() / ((moved**2).sum() + 1e-300))
        pattern = (deviations * np.sign(moved)).sum(axis=0)
        borrowed = point * usual * pattern / (np.linalg.norm(pattern) + 1e-300)
        certain = np.bincount(by.codes[sample.places], sample.weights == 1, by.size)
        whole = certain == np.bincount(by.codes, minlength=by.size)
        deviations = np.where(((seen >= 4) | whole)[:, None], deviations, borrowed)
    return np.hstack([point, point + deviations])
