"""Partial pooling of the events of one type, by empirical Bayes (Efron and Morris, 1975).

    size[i] ~ Normal(m[i], between_sd^2)
    m[i]    = sum_{j != i} k[i, j] w[j] size[j] / sum_{j != i} k[i, j] w[j]

w is the inverse of a size's sampling variance plus the variance between events, and k is a kernel
on seasonal phase. `between_sd` is a moment estimate, shrunk towards PRIOR_VARIATION times m.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.specs import root_mean_square

# Another series counts for this much beside the series' own past.
OTHER_SERIES = 0.01
# An event in another phase of a season counts for this much beside one in the same phase.
OTHER_PHASE = 0.01
# With fewer events, leave-one-out error is too noisy to choose a kernel by.
FEWEST_FOR_PHASES = 8
# Until the events themselves show otherwise, those of one type differ by this share of their size.
PRIOR_VARIATION = 0.5


@dataclass(frozen=True, eq=False)
class TypePrior:
    """Arrays end in [events, series]."""

    known: Flags
    sizes: Floats
    errors: Floats  # [DRAWS, events, series], of the type's estimated size
    between_sd: Floats  # how far one event's true size lies from its type's


def type_prior(
    sizes: Floats, errors: Floats, measured: Flags, starts: Ints, periods: tuple[float, ...]
) -> TypePrior:
    """Each size as predicted from the type's other events. All series are on one scale.

    `sizes` and `measured` are [events, series], and `errors` is [DRAWS, events, series].
    Events count for more when they are precise and, if that predicts better, when they fall in
    the same phase of a season: Christmas then learns from Christmas, and Sunday from Sunday.
    """
    variance = root_mean_square(errors) ** 2
    between_variance = max(float(np.var(sizes[measured]) - np.median(variance[measured])), 0.0)
    weights = measured / (variance + between_variance + 1e-12)
    periods = periods if measured.any(axis=1).sum() >= FEWEST_FOR_PHASES else ()
    kernels = [
        _kernel(starts, chosen)
        for count in range(len(periods) + 1)
        for chosen in combinations(periods, count)
    ]
    losses = [(weights * (sizes - _average(one, weights, sizes)) ** 2).sum() for one in kernels]
    kernel = kernels[int(np.argmin(losses))]
    known = _gather(kernel, weights) > 0
    expected, prior_errors = _average(kernel, weights, sizes), _average(kernel, weights, errors)
    tested = known & measured & (variance < 10 * np.median(variance[measured]) + 1e-12)
    excess = tested * ((sizes - expected) ** 2 - variance - root_mean_square(prior_errors) ** 2)
    count = tested.sum(axis=0)
    shown = np.maximum(excess.sum(axis=0), 0) + (tested * variance).sum(0) / np.sqrt(count + 1)
    between_sd = np.sqrt((shown + (PRIOR_VARIATION * expected) ** 2) / (count + 1))
    return TypePrior(known, expected, prior_errors, between_sd)


def between_event_draws(between_sd: Floats, rng: np.random.Generator) -> Floats:
    """[DRAWS, series]: how one event may differ from its type, half of it in all series alike."""
    drawn = rng.normal(size=(DRAWS, 1)) + rng.normal(size=(DRAWS, len(between_sd)))
    return between_sd * drawn / root_mean_square(drawn)


def _kernel(starts: Ints, periods: tuple[float, ...]) -> Floats:
    """[events, events]: how much each event learns from each other one."""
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
