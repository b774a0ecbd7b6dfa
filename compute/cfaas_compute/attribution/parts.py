"""The parts of a gap, by their source, each with what its interval needs."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from cfaas_compute.arrays import DRAWS, Floats
from cfaas_compute.attribution.pairing import Pairs
from cfaas_compute.scm.panel import Panel


class Source(NamedTuple):
    kind: str
    """`root`, `own`, `event`, `reference event`, or a term of `Components`."""
    name: str
    """The root, or else the learned outcome in which it arises."""
    event: int = -1


@dataclass(frozen=True, eq=False)
class Part:
    draws: Floats  # [1 + draw]: the amount, and its deviation in each draw
    periods: Floats  # [period]: the amount, by the period of the reference
    error: float = 0.0
    """The standard error of terms that have no draws."""

    @property
    def amount(self) -> float:
        return float(self.draws[0])

    def __add__(self, other: "Part") -> "Part":
        error = float(np.hypot(self.error, other.error))
        return Part(self.draws + other.draws, self.periods + other.periods, error)

    def __sub__(self, other: "Part") -> "Part":
        return self + Part(-other.draws, -other.periods, other.error)

    def standard_error(self, shares: Floats) -> float:
        """With that of a reference which averages a few periods, in these `shares`."""
        variance = self.draws[1:] @ self.draws[1:] + self.error**2
        if (spare := 1 - shares @ shares) > 1e-9:
            variance += np.square(self.periods - shares * self.periods.sum()).sum() / spare
        return float(np.sqrt(variance))


@dataclass(eq=False)
class Ledger:
    panel: Panel
    periods: int
    is_restated: Callable[[Source], bool]
    """Whether a source belongs to the reference, and so is no part of the gap."""
    parts: dict[Source, Part] = field(default_factory=dict)
    entries: dict[Source, dict[str, float]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(float))
    )
    """How much of each source's part enters at each node."""
    restated: Floats = field(init=False)  # [unit]

    def __post_init__(self) -> None:
        self.restated = np.zeros(self.panel.units)

    def nothing(self) -> Part:
        return Part(np.zeros(1 + DRAWS), np.zeros(self.periods))

    def exactly(self, amount: float, error: float = 0.0) -> Part:
        return Part(np.r_[amount, np.zeros(DRAWS)], np.zeros(self.periods), error)

    def part(self, pairs: Pairs, moves: Floats) -> Part:
        """The weighted sum of `moves` [1 or 1 + draw, pairs], by the product rule."""
        draws = pairs.weights @ moves[0]
        draws[1 : len(moves)] += moves[1:] @ pairs.weights[0]
        periods = np.bincount(pairs.period, pairs.weights[0] * moves[0], self.periods)
        return Part(draws, periods.astype(float))

    def credit(
        self,
        source: Source,
        node: str,
        pairs: Pairs,
        moves: Floats,
        error: float = 0.0,
        deviations: Floats | float = 0.0,
    ) -> Part:
        part = replace(self.part(pairs, moves), error=error)
        part.draws[1:] += deviations
        if self.is_restated(source):
            np.add.at(self.restated, self.panel.unit[pairs.after], pairs.weights[0] * moves[0])
        else:
            self.add(source, node, part)
        return part

    def add(self, source: Source, node: str, part: Part) -> None:
        self.parts[source] = self.parts[source] + part if source in self.parts else part
        self.entries[source][node] += part.amount
