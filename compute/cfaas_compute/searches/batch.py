"""Scenarios that differ in a few levers, rolled out together as one long array of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.effects.estimate import rows_needed
from cfaas_compute.scm.counterfactual import (
    Exact,
    Forced,
    Rollout,
    Rows,
    Shifter,
    World,
    is_clipped,
)
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.interventions import Action, Scenario
from cfaas_compute.scm.panel import Tracks

STACKED_ROWS = 8192
"""Few enough for a stack's arrays to stay in a CPU's cache."""

Option = tuple[Action, ...]
"""The changes to one lever."""
Member = tuple[Option, ...]
"""One option for each lever. All members list the same levers, acting on the same rows."""


def with_member(base: Scenario, member: Member) -> Scenario:
    changes = (action for option in member for action in option)
    return replace(base, stages=(*base.stages[:-1], (*base.stages[-1], *changes)))


class Stack(Rollout):
    """Copies of the same rows, each in its own world. Nothing carries from one to another."""

    def __init__(
        self,
        factual: Factual,
        rows: Ints,
        places: Rows,
        copies: int,
        world: World,
        shifter: Shifter,
    ) -> None:
        stacked: Rows = np.tile(rows, copies)
        if copies == 1 and len(rows) == rows[-1] - rows[0] + 1:
            stacked = slice(int(rows[0]), int(rows[-1]) + 1)
        super().__init__(factual, stacked, world, shifter)
        self._own_rows, self._places, self.copies = rows, places, copies
        self.clipped_in: dict[str, Flags] = {}
        """For each outcome, the copies in which it was held to its range."""

    def moves(self, name: str) -> Floats:
        """[copy, row, width], without the rows that are there only as history."""
        move = self.move(name)
        return self._apart(np.zeros_like(self.recorded(name)) if move is None else move)

    def before(self, name: str) -> Floats:
        return self._apart(self.recorded(name))[..., 0]

    def after(self, name: str) -> Floats:
        """[copy, row]. A lever is exactly what it was set to."""
        if name in self.world.forced and name not in self.factual.model.nodes:
            return self._apart(self.world.forced[name].values[:, None])[..., 0]
        return self.before(name) + self.moves(name)[..., 0]

    def _apart(self, values: Floats) -> Floats:
        return values.reshape(self.copies, len(self._own_rows), -1)[:, self._places]

    def _note_clipping(self, name: str, move: Floats, kept: Floats) -> None:
        clipped = is_clipped(move.reshape(self.copies, -1), kept.reshape(self.copies, -1))
        self.clipped_in[name] = clipped | self.clipped_in.get(name, False)

    @cached_property
    def _tracks(self) -> Tracks:
        max_lag = max(node.max_lag for node in self.factual.model.nodes.values())
        one = self.factual.panel.tracks(self._own_rows, max_lag)
        count, length = one.shape
        track = (one.track + count * np.arange(self.copies)[:, None]).ravel()
        return Tracks(track, np.tile(one.place, self.copies), (count * self.copies, length))


@dataclass(frozen=True, eq=False)
class Batch:
    """Rolls out members on top of `base`. It raises TimeoutError once `should_stop` says so."""

    factual: Factual
    base: Scenario
    should_stop: Callable[[], bool]

    def stacks(
        self, members: Sequence[Member], names: list[str], rows: Ints, shifter: Shifter
    ) -> Iterator[Stack]:
        """The members in order, as many at a time as fit."""
        needed = rows_needed(self.factual, with_member(self.base, members[0]), names, rows)
        places = slice(None) if len(needed) == len(rows) else needed.searchsorted(rows)
        with_draws = isinstance(shifter, Exact) and shifter.with_draws
        shared = self.base.world(self.factual, needed, with_draws)
        size = max(STACKED_ROWS // len(needed), 1)
        for start in range(0, len(members), size):
            if self.should_stop():
                raise TimeoutError
            some = members[start : start + size]
            world = self._world(shared, some, needed)
            yield Stack(self.factual, needed, places, len(some), world, shifter)

    def _world(self, shared: World, members: Sequence[Member], rows: Ints) -> World:
        copies = len(members)
        forced = {name: _joined([change] * copies) for name, change in shared.forced.items()}
        for options in zip(*members, strict=True):
            name = options[0][0].name
            each = {
                option: Scenario((*self.base.stages[:-1], option)).force(self.factual, rows)[0][
                    name
                ]
                for option in dict.fromkeys(options)
            }
            forced[name] = _joined([each[option] for option in options])
        nudges = {name: np.tile(nudge, (copies, 1)) for name, nudge in shared.nudges.items()}
        return World(forced, nudges)


def _joined(changes: list[Forced]) -> Forced:
    values, acted = np.concatenate([change.values for change in changes]), changes[0].acted
    return Forced(values, None if acted is None else np.tile(acted, len(changes)))
