"""Detected events that return each year, on one date or with a moving holiday.

A way of coming round is accepted if events met it more often than chance allows: a binomial tail,
with Bonferroni's correction for all that were tried. Its events are then set aside, and the rest
are searched again. Detection is cautious in rough weeks, such as December's last, so a day that
merely stands out the same way counts as met too.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from cfaas.engine.calendar import DAY, Calendar
from cfaas.engine.events import dates
from cfaas_compute.arrays import Flags, Floats, Ints
from cfaas_compute.timeseries.gaps import interpolate
from cfaas_compute.timeseries.robust import robust_sigma

FALSE_DISCOVERIES = 0.02
"""The chance that a table with no recurring event is given one, from each of the two lists."""
LONGEST_DAYS = 16
"""Of an episode. Days of a holiday that lie closer than this are one occurrence."""
FEWEST_DAYS = 330
"""Between a first episode and a last."""
LAPSED = 3
"""An event that has missed this many occurrences in a row has stopped."""
UNUSUAL = 3.0
"""In robust sigmas."""


@dataclass(frozen=True, eq=False)
class Recurrence:
    name: str
    days: Ints
    """On which it falls, in history and after it."""
    offsets: Ints
    """The days, or weeks, from those on which it has an effect."""


@dataclass(frozen=True, eq=False)
class Slots:
    """A table's days, or its weeks if its steps are that long."""

    calendar: Calendar
    length: int
    """In days."""

    @classmethod
    def of(cls, calendar: Calendar) -> "Slots | None":
        """None where no event can be seen to return. A yearly season holds those of months."""
        if calendar.unit == "whole" or np.ptp(calendar.times[: calendar.past]) < FEWEST_DAYS * DAY:
            return None
        length = max(round(np.median(np.diff(calendar.times)) / DAY), 1)
        return cls(calendar, length) if length <= 7 else None

    @cached_property
    def starts(self) -> Ints:
        return np.unique(self.calendar.clock // DAY)

    @cached_property
    def of_step(self) -> Ints:
        return self.starts.searchsorted(self.calendar.clock // DAY)

    @cached_property
    def past(self) -> int:
        return int(self.of_step[self.calendar.past - 1]) + 1

    @cached_property
    def ways(self) -> tuple[dict[str, Ints], dict[str, Ints]]:
        """Holidays, and places in the year."""
        years = self.starts[[0, -1]].astype("datetime64[D]").astype("datetime64[Y]").astype(int)
        first, last = int(years[0]) + 1970, min(int(years[1]) + 1971, 9998)
        return dates.holidays(first, last), dates.places_in_the_year(first, last)

    def holding(self, days: Ints) -> Ints:
        """Each day's slot, or -1."""
        slot = self.starts.searchsorted(days, "right") - 1
        return np.where(days - self.starts[slot] < self.length, slot, -1)

    def covered(self, steps: range) -> range:
        first, last = np.clip([steps.start, steps.stop - 1], 0, len(self.of_step) - 1)
        return range(self.of_step[first], self.of_step[last] + 1)

    def unusual(self, values: Floats) -> Flags:
        """[past slots] on which `values` [steps] are high beside the two weeks on either side."""
        seen, lag = ~np.isnan(values), self.starts.searchsorted(self.starts[0] + 7)
        sums, counts = (
            np.bincount(self.of_step[: len(values)][seen], its, self.past)
            for its in (values[seen], None)
        )
        means = (sums / np.where(counts, counts, np.nan))[:, None]
        near = np.arange(self.past) + lag * np.array([[-2], [-1], [1], [2]])
        gaps = means - np.median(interpolate(means)[near.clip(0, self.past - 1)], axis=0)
        return np.asarray((gaps > UNUSUAL * robust_sigma(gaps))[:, 0])

    def recurrence(self, name: str, episodes: Sequence[range]) -> Recurrence | None:
        """It reaches as far as a third of its `episodes` did, and one slot more on each side."""
        if (days := self.ways[0].get(name, self.ways[1].get(name))) is None:
            return None
        own, reached = self.starts[self.holding(days).clip(0)], Counter[int]()
        for starts in (self.starts[self.covered(steps)] for steps in episodes):
            gaps = starts[:, None] - own
            nearest = gaps[np.arange(len(gaps)), np.abs(gaps).argmin(axis=1)]
            reached.update(set((nearest // self.length).tolist()))
        usual = [0, *(at for at, count in reached.items() if count >= max(len(episodes) / 3, 2))]
        return Recurrence(name, days, np.arange(min(usual) - 1, max(usual) + 2))

    def shares(self, one: Recurrence) -> Floats:
        """[step, offset]: 1 where it falls. A day counts once, for the offset nearest to 0."""
        found, taken = np.zeros((len(self.starts), len(one.offsets))), np.array([-1])
        for column in np.argsort(np.abs(one.offsets), kind="stable"):
            slots = np.setdiff1d(self.holding(one.days + self.length * one.offsets[column]), taken)
            found[slots, column], taken = 1, np.r_[taken, slots]
        return found[self.of_step]


@dataclass(frozen=True, eq=False)
class Alike:
    """Detected events with one outcome, scope and direction."""

    episodes: dict[int, range]
    """Their steps, by position."""
    course: Callable[[], Floats]
    """[steps]: their series, signed so that they are rises."""


def find_recurring(slots: Slots, groups: Sequence[Alike]) -> dict[int, str]:
    """By position, the way in which each recurring episode comes round."""
    searched = []
    for group in groups:
        covered = {at: slots.covered(steps) for at, steps in group.episodes.items()}
        short = {at: its for at, its in covered.items() if len(its) * slots.length <= LONGEST_DAYS}
        if short and np.ptp(slots.starts[[its.start for its in short.values()]]) >= FEWEST_DAYS:
            searched.append((short, slots.unusual(group.course())))
    if not searched:
        return {}
    search = _Search(slots, len(searched))
    return {at: name for its in searched for at, name in search.run(*its)}


class _Search:
    """Arrays are by recorded day of each way, and by occurrence, which is a run of such days."""

    def __init__(self, slots: Slots, groups: int) -> None:
        ways = [(name, days, len(its)) for its in slots.ways for name, days in its.items()]
        self.slots, self.names = slots, [name for name, _, _ in ways]
        self.tries = groups * np.array([count for _, _, count in ways])
        way = np.repeat(np.arange(len(ways)), [len(days) for _, days, _ in ways])
        days = np.concatenate([days for _, days, _ in ways])
        slot = slots.holding(days)
        kept = (slot >= 0) & (slot < slots.past)
        self.way, days, self.slot = way[kept], days[kept], slot[kept]
        opens = np.r_[True, (np.diff(self.way) > 0) | (np.diff(days) > LONGEST_DAYS)]
        self.occurrence, self.way_of = opens.cumsum() - 1, self.way[opens]
        ends = self.way_of.searchsorted(self.way_of, "right")
        self.is_recent = ends - np.arange(len(ends)) <= LAPSED
        self.weekday = dates.weekday(slots.starts[: slots.past])

    def run(self, episodes: dict[int, range], unusual: Flags) -> Iterator[tuple[int, str]]:
        while len(episodes) > 1 and (way := self._likeliest(episodes, unusual)) is not None:
            own = self.slot[self.way == way]
            unusual[own] = False
            for at in [at for at, its in episodes.items() if np.isin(its, own).any()]:
                unusual[episodes.pop(at)] = False
                yield at, self.names[way]

    def _likeliest(self, episodes: dict[int, range], unusual: Flags) -> int | None:
        detected = np.zeros(self.slots.past)
        for its in episodes.values():
            detected[its.start : its.stop] = 1
        marks = np.maximum(detected, unusual)
        # Events favour some weekdays, and so do holidays.
        by_weekday = np.bincount(self.weekday, marks) / np.maximum(np.bincount(self.weekday), 1)
        rates = np.maximum(by_weekday, marks.mean())[self.weekday[self.slot]]
        chances = np.minimum(np.bincount(self.occurrence, rates), 1)
        met, found = (np.bincount(self.occurrence, its[self.slot]) > 0 for its in (marks, detected))
        count, hits, named, recent, expected = (
            np.bincount(self.way_of, its, len(self.names)).astype(float)
            for its in (np.ones(len(met)), met, found, met & self.is_recent, chances)
        )
        tail = special.betainc(hits + 1e-9, count - hits + 1, expected / np.maximum(count, 1))
        false = np.where((named >= 2) & (2 * hits >= count) & (recent > 0), tail * self.tries, 1)
        return int(false.argmin()) if false.min() < FALSE_DISCOVERIES else None
