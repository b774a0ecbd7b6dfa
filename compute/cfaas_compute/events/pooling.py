"""What the other events of its type say about an event's size."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.claims import root_mean_square

# Another series counts for this much beside the series' own past.
OTHER_SERIES = 0.01
# An event in another phase of a season counts for this much beside one in the same phase.
OTHER_PHASE = 0.01
FEWEST_FOR_PHASES = 8
# Until the events themselves show otherwise, those of one type differ by this share of their size.
ASSUMED_SPREAD = 0.5


@dataclass(frozen=True, eq=False)
class Expectation:
    """Arrays end in [claims, series]."""

    known: Flags
    sizes: Floats
    errors: Floats  # [DRAWS, claims, series], of the type's estimated size
    spread: Floats  # how far one event's true size lies from its type's


def expect(
    sizes: Floats, errors: Floats, measured: Flags, starts: Ints, periods: tuple[float, ...]
) -> Expectation:
    """Each size as predicted from the type's other events. All series are on one scale.

    Events count for more when they are precise and, if that predicts better, when they fall in
    the same phase of a season: Christmas then learns from Christmas, and Sunday from Sunday.
    """
    variance = root_mean_square(errors) ** 2
    scatter = max(float(np.var(sizes[measured]) - np.median(variance[measured])), 0.0)
    weights = measured / (variance + scatter + 1e-12)
    periods = periods if measured.any(axis=1).sum() >= FEWEST_FOR_PHASES else ()
    kernels = [
        _kernel(starts, chosen)
        for count in range(len(periods) + 1)
        for chosen in combinations(periods, count)
    ]
    misses = [(weights * (sizes - _average(one, weights, sizes)) ** 2).sum() for one in kernels]
    kernel = kernels[int(np.argmin(misses))]
    known = _gather(kernel, weights) > 0
    expected, pulls = _average(kernel, weights, sizes), _average(kernel, weights, errors)
    tested = known & measured & (variance < 10 * np.median(variance[measured]) + 1e-12)
    excess = tested * ((sizes - expected) ** 2 - variance - root_mean_square(pulls) ** 2)
    count = tested.sum(axis=0)
    shown = np.maximum(excess.sum(axis=0), 0) + (tested * variance).sum(0) / np.sqrt(count + 1)
    spread = np.sqrt((shown + (ASSUMED_SPREAD * expected) ** 2) / (count + 1))
    return Expectation(known, expected, pulls, spread)


def departures(spread: Floats, rng: np.random.Generator) -> Floats:
    """[DRAWS, series]: how one event may differ from its type, half of it in all series alike."""
    drawn = rng.normal(size=(DRAWS, 1)) + rng.normal(size=(DRAWS, len(spread)))
    return spread * drawn / root_mean_square(drawn)


def _kernel(starts: Ints, periods: tuple[float, ...]) -> Floats:
    """[claims, claims]: how much each event learns from each other one."""
    kernel = 1 - np.eye(len(starts))
    for period in periods:
        apart = (starts[:, None] - starts + period / 2) % period - period / 2
        kernel *= OTHER_PHASE + np.exp(-0.5 * (apart / max(period / 100, 0.35)) ** 2)
    return kernel


def _gather(kernel: Floats, values: Floats) -> Floats:
    gathered: Floats = kernel @ (values + OTHER_SERIES * values.mean(axis=-1, keepdims=True))
    return gathered


def _average(kernel: Floats, weights: Floats, values: Floats) -> Floats:
    return _gather(kernel, weights * values) / np.maximum(_gather(kernel, weights), 1e-300)
