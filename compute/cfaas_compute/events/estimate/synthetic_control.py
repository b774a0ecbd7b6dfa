"""A synthetic control (Abadie, Diamond and Hainmueller, 2010) for each treated series.

    gap[t] = y[t] - donors[t] @ weights - offset

The donors are the series that the event left alone. As in synthetic difference in differences
(Arkhangelsky et al., 2021), the weights are non-negative with a ridge penalty, and the offset is
the gap's level just before the event. Errors come from placebos: donors treated as if touched.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls
from scipy.signal import lfilter

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.specs import root_mean_square
from cfaas_compute.timeseries.gaps import interpolate

# The steps before the event that a series needs for its weights and offset.
FEWEST_BEFORE = 5
# Older steps are left out, which bounds the cost and keeps the weights current.
LONGEST_BEFORE = 200
# Each control mixes only its nearest donors, to bound the cost of the solve.
MOST_DONORS = 48
# With fewer donors than this, earlier dates serve as placebos too.
ENOUGH_DONORS = 8
# A donor's gaps are interpolated, so it must have this share of the steps on each side.
RECORDED_SHARE = 0.8
# Chosen, with KEPT_LEVEL, by placebo error on the Proposition 99 and German panels.
RIDGE = 3.0
# The other series' fit counts as this many steps in the scale of a series' gaps.
PRIOR_STEPS = 10
# The penalty on the weights' sum missing 1: so far above RIDGE that it nearly binds.
UNIT_SUM = 300.0
# It is relaxed where the series' slope on the donors' mean is clearly further than this from 1.
OWN_SCALE = 0.5
# The share of a series' level that donors must match: 1 is the classic method, 0 a free offset.
KEPT_LEVEL = 0.3
# The offset's smoothing rates, from nearly the mean gap to the last gap alone.
RATES = (0.02, 0.1, 0.3, 0.6, 1.0)


@dataclass(frozen=True, eq=False)
class SyntheticControl:
    columns: Flags  # [touched]: those with enough history to be compared
    gaps: Floats  # [steps, compared]: recorded less control
    rate: float  # at which old gaps stop telling about new ones
    paths: Floats  # [DRAWS, steps]: placebo gaps, in units of their series' scale
    loadings: Floats  # [DRAWS, compared]
    degrees_of_freedom: int

    def latest(self, gaps: Floats) -> Floats:
        """The level at which `gaps` are expected to go on."""
        level: Floats = _levels(gaps, self.rate)[-1]
        return level


def fit_synthetic_control(
    values: Floats, touched: Ints, active: range, rng: np.random.Generator
) -> SyntheticControl | None:
    """The gaps of the `touched` columns of `values` [steps, series] on the `active` steps.

    None where the other series are no help in predicting them.
    """
    first = max(active.start - LONGEST_BEFORE, 0)
    window, before = values[first : active.stop], active.start - first
    seen = ~np.isnan(window)
    columns = (seen[:before, touched].sum(0) >= FEWEST_BEFORE) & seen[before:, touched].any(0)
    if not columns.any():
        return None
    treated = touched[columns]
    wanted = np.asarray(seen[:, treated].any(axis=1))
    eligible = np.ones(values.shape[1], dtype=bool)
    for part in (slice(before), slice(before, None)):
        eligible &= seen[part][wanted[part]].mean(axis=0) >= RECORDED_SHARE
    eligible[touched] = False
    if not eligible.any():
        return None
    donors, onset = np.flatnonzero(eligible), int(wanted.argmax())
    window, before = window[onset:], before - onset
    pool = interpolate(window[:, donors])
    observed = np.vstack([interpolate(window[:before, treated]), window[before:, treated]])
    # Series at a like level tend to go on alike, but no level can be matched beyond the donors'.
    bounds = np.quantile(pool[:before].mean(axis=0), [0.1, 0.9])
    pool, observed = (_partly_centred(part, before, bounds) for part in (pool, observed))
    placebos = _distances(observed[:before].mean(axis=1, keepdims=True), pool[:before])[0].argsort()
    placebos = placebos[: DRAWS if len(donors) > 2 else 0]
    targets, count = np.hstack([observed, pool[:, placebos]]), len(treated)
    gaps = targets - pool @ _weights(targets[:before], pool[:before], placebos)
    scale = _scale(gaps[:before], targets[:before])
    rate, paths = _best_placebos(gaps / scale, before, count)
    if np.mean(_best_placebos(targets / scale, before, count)[1] ** 2) <= np.mean(paths**2):
        return None
    followed = interpolate(gaps[before:, :count] - _levels(gaps[:before, :count], rate)[-1])
    degrees_of_freedom = max(
        min(len(paths), len(placebos) + before // min(len(active), before)) - 1, 2
    )
    drawn = np.resize(paths, (DRAWS, len(active))) * rng.choice([-1, 1], (DRAWS, 1))
    loadings = scale[:count] * _loadings(gaps[:before, :count] / scale[:count], rng)
    return SyntheticControl(columns, followed, rate, drawn, loadings, degrees_of_freedom)


def _partly_centred(values: Floats, before: int, bounds: Floats) -> Floats:
    level = values[:before].mean(axis=0)
    centred: Floats = values - level + KEPT_LEVEL * (np.clip(level, *bounds) - bounds.mean())
    return centred


def _distances(targets: Floats, pool: Floats) -> Floats:
    """[targets, donors], squared, apart from a constant for each target."""
    distances: Floats = (pool**2).sum(axis=0) - 2 * targets.T @ pool
    return distances


def _weights(targets: Floats, pool: Floats, placebos: Ints) -> Floats:
    """[donors, targets]. The last targets are the `placebos`, which may not use themselves."""
    distances = _distances(targets, pool)
    distances[targets.shape[1] - len(placebos) + np.arange(len(placebos)), placebos] = np.inf
    nearest = distances.argsort(axis=1)[:, : min(MOST_DONORS, pool.shape[1] - bool(len(placebos)))]
    weights = np.zeros(distances.shape[::-1])
    for target, donors in enumerate(nearest):
        weights[donors, target] = _donor_weights(targets[:, target], pool[:, donors])
    return weights


def _donor_weights(target: Floats, donors: Floats) -> Floats:
    """The weights w >= 0 of `donors` [steps, donors] for `target` [steps], which minimise

        |target - donors w|^2 + penalty (RIDGE |w|^2 + sum_penalty (sum(w) - total)^2)

    The total is 1, unless the target plainly has its own scale.
    """
    changes, common = np.diff(target), np.diff(donors.mean(axis=1))
    power = common @ common + 1e-200
    gain = changes @ common / power
    variance = np.mean((changes - gain * common) ** 2) + 1e-10 * np.mean(donors**2) + 1e-200
    own_scale = abs(gain - 1) > OWN_SCALE + 3 * np.sqrt(variance / power)
    total, sum_penalty = (gain, 1.0) if own_scale else (1.0, UNIT_SUM)
    penalty = variance * np.sqrt(len(target))
    gram = donors.T @ donors + penalty * (sum_penalty + RIDGE * np.eye(donors.shape[1]))
    root, _ = lapack.dpotrf(gram)
    moments, _ = lapack.dtrtrs(root, target @ donors + penalty * sum_penalty * total, trans=1)
    weights: Floats = nnls(root, moments, maxiter=100 * len(gram))[0]
    return weights


def _scale(gaps: Floats, targets: Floats) -> Floats:
    """[targets]: the gaps' standard deviation, shrunk towards what the other targets suggest."""
    gap_sd = gaps.std(axis=0) + 1e-9 * np.abs(targets).max() + 1e-150
    size = root_mean_square(np.diff(targets, axis=0)) + gap_sd
    shrinkage = PRIOR_STEPS / (PRIOR_STEPS + len(gaps))
    scale: Floats = np.sqrt(
        (1 - shrinkage) * gap_sd**2 + shrinkage * (np.median(gap_sd / size) * size) ** 2
    )
    return scale


def _levels(gaps: Floats, rate: float) -> Floats:
    """Each step's mean of the gaps so far, with weights that fade at `rate`."""
    sums = lfilter([1], [1, rate - 1], gaps, axis=0)
    levels: Floats = sums / np.cumsum((1 - rate) ** np.arange(len(gaps)))[:, None]
    return levels


def _best_placebos(gaps: Floats, before: int, treated: int) -> tuple[float, Floats]:
    """The rate for the offset that keeps the placebos smallest, and their paths [placebos, steps].

    The columns after the first `treated` are donors, each treated as if it had been touched.
    """
    options = []
    for rate in RATES:
        levels = _levels(gaps[:before], rate)
        paths = (gaps[before:, treated:] - levels[-1, treated:]).T
        if len(paths) < ENOUGH_DONORS:
            earlier = _in_time_placebos(gaps[:before, :treated], levels, len(gaps) - before)
            paths = np.vstack([paths, earlier[: DRAWS - len(paths)]])
        options.append((rate, paths))
    return min(options, key=lambda option: np.mean(option[1] ** 2))


def _in_time_placebos(gaps: Floats, levels: Floats, steps: int) -> Floats:
    """Placebos on earlier dates. Where the history is too short they stretch as a walk would."""
    length = min(steps, len(gaps) // 2)
    # Golden-ratio strides keep any leading share of the dates evenly spread.
    share = np.arange(DRAWS) * 0.618034 % 1
    origins = (len(gaps) - length - share * (0.75 * len(gaps) - length)).astype(int)[:, None]
    series = np.arange(DRAWS)[:, None] % gaps.shape[1]
    paths: Floats = gaps[origins + np.arange(steps) * length // steps, series]
    stretched: Floats = (paths - levels[origins - 1, series]) * np.sqrt(steps / length)
    return stretched


def _loadings(gaps: Floats, rng: np.random.Generator) -> Floats:
    """[DRAWS, series] of unit size, as correlated as the series' gaps were before the event."""
    count = gaps.shape[1]
    if count == 1:
        return np.ones((DRAWS, 1))
    shared = (gaps.sum(axis=1).var() / (gaps.var(axis=0).sum() + 1e-300) - 1) / (count - 1)
    shared = np.clip(shared, 1 / MOST_DONORS, 1)
    drawn = np.sqrt(shared) + np.sqrt(1 - shared) * rng.choice([-1, 1], (DRAWS, count))
    loadings: Floats = drawn / (root_mean_square(drawn) + 1e-300)
    return loadings
