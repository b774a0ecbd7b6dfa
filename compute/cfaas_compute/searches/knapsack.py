"""One of a few options for each group, under shared constraints: a multiple-choice knapsack.

Each option is tried on all the groups at once. HiGHS then picks, as SciPy has it.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.searches.trials import ONE, Trial, Trials, seeds_of, with_lever

SECONDS = 3
TOLERANCE = 2e-6
"""Twice what the solver lets a constraint be broken by."""


def picked(trials: Trials, now: Trial, at: int, options: Floats, *, may_stop: bool) -> Trial:
    """With the best of the `options` [option, group] for one lever.

    Where groups move each other's rows, a move is judged by its gradient, so it must be small.
    """
    shared = [now.loss, *(its for its in now.margins if not its.value.ndim)]
    seeds, moves, short = [seeds_of([(its, ONE)]) for its in shared], [], []
    slopes = [] if trials.is_separable else [trials.slopes(now, [(its, ONE)])[at] for its in shared]
    for settings in options:
        tried = trials.at(with_lever(now.point, at, settings), may_stop=may_stop)
        short.append(
            trials.by_group([trials.shortfall(its) for its in tried.margins if its.value.ndim])
        )
        after, before = tried.rollout.values, now.rollout.values
        parts = (
            [seed * (after(name) - before(name)) for name, seed in its.items()] for its in seeds
        )
        moves.append(
            [its * (settings - now.point[at]) for its in slopes] or [*map(trials.by_group, parts)]
        )
    rooms = np.array([float(its.value) for its in shared[1:]])
    picks = _solved(np.swapaxes(moves, 0, 1), rooms, np.array(short) <= np.min(short, axis=0))
    settings = np.take_along_axis(options, picks[None], 0)[0]
    return trials.at(with_lever(now.point, at, settings), may_stop=may_stop)


def _solved(moves: Floats, rooms: Floats, allowed: Flags) -> Ints:
    """Each group's option. `moves` [1 + margin, option, group] are of the loss and margins."""
    losses = np.where(allowed, moves[0], np.inf)
    best: Ints = losses.argmin(axis=0)
    if (np.take_along_axis(moves[1:], best[None, None], 1).sum(axis=(1, 2)) + rooms >= 0).all():
        return best
    flat = moves.reshape(len(moves), -1)
    sizes = np.abs(flat).max(axis=1) + 1e-300
    once = LinearConstraint(sparse.hstack([sparse.eye_array(len(best))] * len(losses)), 1, 1)
    picks: Ints = allowed.argmax(axis=0)
    # A limit that is met exactly, as a count's is, must not be lost to the tolerance.
    for spare in (0, TOLERANCE):
        found = milp(
            flat[0] / sizes[0],
            constraints=[
                once,
                LinearConstraint(flat[1:] / sizes[1:, None], spare - rooms / sizes[1:]),
            ],
            integrality=1,
            bounds=Bounds(0, allowed.ravel() * 1.0),
            options={"time_limit": SECONDS, "mip_rel_gap": 1e-3},
        )
        if found.x is None:
            break
        picks = found.x.reshape(losses.shape).argmax(axis=0)
        if (flat[1:] @ found.x.round() + rooms >= 0).all():
            break
    return picks
