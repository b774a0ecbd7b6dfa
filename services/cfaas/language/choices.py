"""Ranked readings. Where words leave something open, the parser is run again for each option."""

import heapq
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from cfaas.language.tokens import Placed, Unclear

Option = TypeVar("Option")
Result = TypeVar("Result")

MOST_LEFT_OUT = 4


@dataclass
class _Path:
    """The options that one run takes. Past their end it takes the likeliest."""

    taken: tuple[int, ...]
    widths: list[int] = field(default_factory=list)
    doubts: list[Unclear] = field(default_factory=list)
    left_out: list[Placed] = field(default_factory=list)


_path: ContextVar[_Path] = ContextVar("path")


def choose(doubt: Unclear, options: Sequence[Option]) -> Option:
    """One of `options`, which come likeliest first. The reading is then only a suggestion."""
    path = _path.get(None)
    if path is None or not options:
        raise doubt
    place = len(path.widths)
    path.widths.append(len(options))
    path.doubts.append(doubt)
    return options[path.taken[place] if place < len(path.taken) else 0]


def leave_out(doubt: Unclear) -> None:
    """Go on without the doubt's words, towards a suggestion that says so."""
    choose(doubt, [None])
    left_out = _path.get().left_out
    left_out.append(doubt)
    if len(left_out) > MOST_LEFT_OUT:
        raise doubt


@dataclass(frozen=True)
class Ranked(Generic[Result]):
    """Distinct readings, likeliest first, each with the words that it leaves out."""

    readings: list[tuple[Result, list[Placed]]]
    doubt: Unclear | None
    """None if there is one reading, and it is sure."""


def ranked(read: Callable[[], Result], most_runs: int) -> Ranked[Result]:
    readings: list[tuple[Result, list[Placed]]] = []
    waiting: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    doubts: list[Unclear] = []
    is_guessed = False
    for _ in range(most_runs):
        if not waiting:
            break
        rank, taken = heapq.heappop(waiting)
        token = _path.set(path := _Path(taken))
        try:
            found = read()
            if all(found != other for other, _ in readings):
                readings.append((found, path.left_out))
        except Unclear as unclear:
            is_guessed = True
            path.doubts.append(unclear)
        finally:
            _path.reset(token)
        doubts = doubts or path.doubts
        is_guessed |= 1 in path.widths
        for option, other in _branches(path):
            heapq.heappush(waiting, (rank + option, other))
    # An open choice does no harm if all its options come to the same.
    is_sure = len(readings) == 1 and not (is_guessed or waiting)
    fewest = min((len(left_out) for _, left_out in readings), default=0)
    readings = [reading for reading in readings if len(reading[1]) == fewest]
    return Ranked(readings, None if is_sure else doubts[0])


def _branches(path: _Path) -> Iterable[tuple[int, tuple[int, ...]]]:
    for place in range(len(path.taken), len(path.widths)):
        before = (*path.taken, *[0] * (place - len(path.taken)))
        yield from ((option, (*before, option)) for option in range(1, path.widths[place]))
