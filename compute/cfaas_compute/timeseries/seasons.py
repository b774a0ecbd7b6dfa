"""Fixed seasonal patterns: which periods a series has, and their shape.

A short whole period has one mean for each phase, about a moving average, as in classical
decomposition. Any other is a harmonic regression.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, special

from cfaas_compute.arrays import Flags, Floats
from cfaas_compute.timeseries.gaps import fold, interpolate, mean_seen, span

# A longer or fractional period is a few Fourier terms instead of one value for each phase.
LONGEST_TABLE = 200
# Enough for features a sixth of a cycle long, such as two months of a year.
HARMONICS = 6
# A season must be seen twice. Just under 2 admits two years that lack a few days.
MIN_CYCLES = 1.9
# Callers with long histories fit seasons on this many of the latest steps, to bound the cost.
FITTED_STEPS = 30_000
# As `periods`, this asks for no season. An empty tuple asks for a search.
NO_SEASON = (1.0,)


@dataclass(frozen=True, eq=False)
class Seasons:
    """`strength` [period, series] shrinks each pattern; 0 means that the series lacks it."""

    periods: tuple[float, ...]
    strength: Floats

    def pattern(self, history: Floats, horizon: int = 0) -> Floats:
        """The seasonal part of `history` and of `horizon` more steps. Linear in `history`."""
        total = np.zeros((len(history) + horizon, history.shape[1]))
        for period, strength in zip(self.periods, self.strength, strict=True):
            used = np.flatnonzero(strength)
            residuals = history[:, used] - total[: len(history), used]
            total[:, used] += strength[used] * _pattern(residuals, period, len(total))
        return total


def fit_seasons(history: Floats, periods: tuple[float, ...]) -> Seasons:
    """Keep the `periods` that repeat in the data. With none given, look for one."""
    kept, strengths = [], []
    residuals = history
    for period in sorted(periods or _find_period(history)):
        if period < 2 or len(history) < MIN_CYCLES * period:
            continue
        first, last = span(~np.isnan(residuals))
        measure = _table_strength if is_table(period) else _fourier_strength
        strength = measure(residuals, period) * (last - first + 1 >= MIN_CYCLES * period)
        if strength.any():
            residuals = residuals - strength * _pattern(residuals, period, len(residuals))
            kept.append(float(period))
            strengths.append(strength)
    return Seasons(tuple(kept), np.reshape(strengths, (len(kept), history.shape[1])))


def is_table(period: float) -> bool:
    return period == int(period) and period <= LONGEST_TABLE


def _pattern(values: Floats, period: float, steps: int) -> Floats:
    if not is_table(period):
        return _fourier_terms(steps, period) @ _fourier_coefficients(values, period)
    length = int(period)
    phase = np.arange(steps) % length
    table = np.zeros((length, values.shape[1]))
    # A line across a gap leaks season into the trend; each pass removes most of the leak.
    for _ in range(3 if np.isnan(values).any() else 1):
        table += mean_seen(fold(_detrend(values - table[phase[: len(values)]], length), length))
        table -= table.mean(axis=0)
    return table[phase]


def _detrend(values: Floats, period: int) -> Floats:
    """Subtract the mean of the surrounding cycle, wherever a whole one was recorded."""
    first, last = span(~np.isnan(values))
    step = np.arange(len(values))[:, None]
    inside: Flags = (step >= first + period // 2) & (step <= last - (period - 1) // 2)
    trend = ndimage.uniform_filter1d(interpolate(values), period, axis=0)
    return np.where(inside, values - trend, np.nan)


def _phase_f_test(values: Floats, period: int) -> tuple[Floats, Floats]:
    """[series]: the F statistic of a one-way analysis of variance by phase, and its log p-value."""
    cycles = fold(values - mean_seen(values), period)
    counts, means = (~np.isnan(cycles)).sum(axis=0), mean_seen(cycles)
    phases = (counts > 0).sum(axis=0)
    across, inside = np.maximum(phases - 1, 1), counts.sum(axis=0) - phases
    between = (counts * means**2).sum(axis=0) / across
    within = np.nansum((cycles - means) ** 2, axis=(0, 1)) / np.maximum(inside, 1)
    ratio = np.where(inside > 2, between / (within + 1e-12 * between + 1e-300), 0.0)
    return ratio, np.log(special.fdtrc(across, np.maximum(inside, 1), ratio) + 1e-300)


def _table_strength(values: Floats, period: float) -> Floats:
    """[series]: the shrinkage factor 1 - 1 / F where the phases differ significantly, else 0."""
    # Differences reveal a sharp pattern on a wandering level; levels reveal a smooth one in noise.
    sharp, sharp_log_p = _phase_f_test(np.diff(values, axis=0), int(period))
    smooth, smooth_log_p = _phase_f_test(_detrend(values, int(period)), int(period))
    real = ((sharp_log_p < -7) & (smooth > 1.5)) | ((smooth_log_p < -6) & (smooth > 4))
    return np.where(real, 1 - 1 / np.maximum(np.maximum(sharp, smooth), 1), 0.0)


def _fourier_terms(steps: int, period: float) -> Floats:
    harmonic = np.arange(1, min(HARMONICS, max(1, int(period / 2))) + 1)
    angle = np.outer(np.arange(steps), 2 * np.pi * harmonic / period)
    return np.hstack([np.cos(angle), np.sin(angle)])


def _fourier_coefficients(values: Floats, period: float) -> Floats:
    """Least squares on Fourier terms and a line, for each series on its own recorded steps."""
    line = np.vander(np.linspace(-1, 1, len(values)), 2)
    design = np.hstack([_fourier_terms(len(values), period), line])
    size, seen = design.shape[1], ~np.isnan(values)
    if seen.all():
        gram = (design.T @ design)[None]
    else:
        gram = np.stack([seen.T @ (design * design[:, [j]]) for j in range(size)], axis=1)
    # The ridge tames Fourier terms in a part of the cycle that was never recorded.
    ridge = np.diag([0.1] * (size - 2) + [1e-9] * 2)
    moments = np.nan_to_num(values).T @ design
    coefficients: Floats = np.linalg.solve(gram + ridge, moments[..., None])[:, :-2, 0].T
    return coefficients


def _fourier_strength(values: Floats, period: float) -> Floats:
    """[series]: 1 - |a - b|^2 / |a + b|^2 for the two halves' Fourier sums, or 0 if that is low."""
    first, last = span(~np.isnan(values))
    early = np.arange(len(values))[:, None] <= (first + last) // 2
    # Over a single cycle a line can imitate Fourier terms, so the halves share one line.
    line: Floats = np.arange(len(values), dtype=float)[:, None] - (first + last) / 2
    terms = _fourier_terms(len(values), period)
    residuals = values - terms @ _fourier_coefficients(values, period)
    line = np.where(np.isnan(values), np.nan, line)
    line -= mean_seen(line)
    slope = mean_seen(line * residuals) / np.maximum(mean_seen(line**2), 1e-9)
    flat = values - slope * line
    halves = (np.where(half, flat, np.nan) for half in (early, ~early))
    one, other = (terms.T @ np.nan_to_num(half - mean_seen(half)) for half in halves)
    agreement = 1 - ((one - other) ** 2).sum(0) / (((one + other) ** 2).sum(0) + 1e-300)
    enough = np.where(last - first < 4 * period, 0.9, 0.8)
    return np.where((agreement > enough) & one.any(axis=0), agreement, 0.0)


def _find_period(history: Floats) -> tuple[float, ...]:
    """The whole-number period that best explains a sample of the series, if any is likely."""
    sample = history[-4000:, :: -(-history.shape[1] // 32)]
    longest = min(len(sample) // 3, 2 * LONGEST_TABLE)
    if longest < 3:
        return ()
    changes = np.diff(sample, axis=0)
    peaks = _peak_lags(changes, longest) + _peak_lags(_detrend(sample, longest), longest)
    candidates = {lag // part for lag in peaks for part in range(1, lag) if lag % part == 0}

    def evidence(period: int) -> float:
        ratios = (_phase_f_test(view, period)[0] for view in (changes, _detrend(sample, period)))
        return float(np.mean(np.log1p(np.maximum(*ratios)) + 0.5 * np.log(period - 1)))

    likely = [period for period in sorted(candidates) if _table_strength(sample, period).any()]
    return (float(max(likely, key=evidence)),) if likely else ()


def _peak_lags(values: Floats, longest: int) -> list[int]:
    """The three lags with the highest local peaks of autocorrelation."""
    centred = np.nan_to_num(values - mean_seen(values))
    limit = 3 * np.abs(centred).mean(axis=0) + 1e-300
    spectrum = fft.rfft(np.clip(centred / limit, -1, 1), 2 * len(values), axis=0)
    correlation = fft.irfft((np.abs(spectrum) ** 2).sum(axis=1))[: longest + 2]
    lags = np.arange(2, longest + 1)
    peaks = lags[correlation[lags] > np.maximum(correlation[lags - 1], correlation[lags + 1])]
    return [int(lag) for lag in peaks[np.argsort(-correlation[peaks])[:3]]]
