"""A synthetic control for each touched series, from the series that the event left alone.

As in synthetic difference in differences, the control is a non-negative mix of donors plus an
offset, and the offset is the gap's level just before the event.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls
from scipy.signal import lfilter

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints
from cfaas_compute.events.claims import root_mean_square
from cfaas_compute.timeseries.gaps import interpolate

FEWEST_BEFORE = 5
LONGEST_BEFORE = 200
MIXED_DONORS = 48
# With fewer donors than this, earlier dates serve as placebos too.
ENOUGH_DONORS = 8
RECORDED_SHARE = 0.8
RIDGE = 3.0
DOUBTED_STEPS = 10
UNIT_SUM = 300.0
OWN_SCALE = 0.5
KEPT_LEVEL = 0.3
RATES = (0.02, 0.1, 0.3, 0.6, 1.0)


@dataclass(frozen=True, eq=False)
class Comparison:
    columns: Flags  # [touched]: those with enough history to be compared
    gaps: Floats  # [steps, compared]: recorded less control
    rate: float  # at which old gaps stop telling about new ones
    paths: Floats  # [DRAWS, steps]: placebo gaps, in units of their series' scale
    loadings: Floats  # [DRAWS, compared]
    freedom: int

    def latest(self, gaps: Floats) -> Floats:
        """The level at which `gaps` are expected to go on."""
        level: Floats = _levels(gaps, self.rate)[-1]
        return level


def compare(
    values: Floats, touched: Ints, life: range, rng: np.random.Generator
) -> Comparison | None:
    """The gaps over `life`; None where the other series are no help in predicting these."""
    first = max(life.start - LONGEST_BEFORE, 0)
    window, before = values[first : life.stop], life.start - first
    seen = ~np.isnan(window)
    columns = (seen[:before, touched].sum(0) >= FEWEST_BEFORE) & seen[before:, touched].any(0)
    if not columns.any():
        return None
    treated = touched[columns]
    wanted = np.asarray(seen[:, treated].any(axis=1))
    able = np.ones(values.shape[1], dtype=bool)
    for part in (slice(before), slice(before, None)):
        able &= seen[part][wanted[part]].mean(axis=0) >= RECORDED_SHARE
    able[touched] = False
    if not able.any():
        return None
    donors, onset = np.flatnonzero(able), int(wanted.argmax())
    window, before = window[onset:], before - onset
    pool = interpolate(window[:, donors])
    own = np.vstack([interpolate(window[:before, treated]), window[before:, treated]])
    # Series at a like level tend to go on alike, but no level can be matched beyond the donors'.
    bounds = np.quantile(pool[:before].mean(axis=0), [0.1, 0.9])
    pool, own = (_partly_centred(part, before, bounds) for part in (pool, own))
    shams = _distances(own[:before].mean(axis=1, keepdims=True), pool[:before])[0].argsort()
    shams = shams[: DRAWS if len(donors) > 2 else 0]
    targets, count = np.hstack([own, pool[:, shams]]), len(treated)
    gaps = targets - pool @ _weights(targets[:before], pool[:before], shams)
    scale = _scale(gaps[:before], targets[:before])
    rate, paths = _best_placebos(gaps / scale, before, count)
    if np.mean(_best_placebos(targets / scale, before, count)[1] ** 2) <= np.mean(paths**2):
        return None
    followed = interpolate(gaps[before:, :count] - _levels(gaps[:before, :count], rate)[-1])
    freedom = max(min(len(paths), len(shams) + before // min(len(life), before)) - 1, 2)
    drawn = np.resize(paths, (DRAWS, len(life))) * rng.choice([-1, 1], (DRAWS, 1))
    loadings = scale[:count] * _loadings(gaps[:before, :count] / scale[:count], rng)
    return Comparison(columns, followed, rate, drawn, loadings, freedom)


def _partly_centred(values: Floats, before: int, bounds: Floats) -> Floats:
    level = values[:before].mean(axis=0)
    centred: Floats = values - level + KEPT_LEVEL * (np.clip(level, *bounds) - bounds.mean())
    return centred


def _distances(targets: Floats, pool: Floats) -> Floats:
    """[targets, donors], squared, apart from a constant for each target."""
    distances: Floats = (pool**2).sum(axis=0) - 2 * targets.T @ pool
    return distances


def _weights(targets: Floats, pool: Floats, shams: Ints) -> Floats:
    """[donors, targets]. The last targets are the donors `shams`, which may not use themselves."""
    distances = _distances(targets, pool)
    distances[targets.shape[1] - len(shams) + np.arange(len(shams)), shams] = np.inf
    nearest = distances.argsort(axis=1)[:, : min(MIXED_DONORS, pool.shape[1] - bool(len(shams)))]
    weights = np.zeros(distances.shape[::-1])
    for target, donors in enumerate(nearest):
        weights[donors, target] = _mix(targets[:, target], pool[:, donors])
    return weights


def _mix(target: Floats, donors: Floats) -> Floats:
    """Non-negative ridge weights that sum to 1, unless the target plainly has its own scale."""
    changes, common = np.diff(target), np.diff(donors.mean(axis=1))
    power = common @ common + 1e-200
    gain = changes @ common / power
    noise = np.mean((changes - gain * common) ** 2) + 1e-10 * np.mean(donors**2) + 1e-200
    own_scale = abs(gain - 1) > OWN_SCALE + 3 * np.sqrt(noise / power)
    total, firmness = (gain, 1.0) if own_scale else (1.0, UNIT_SUM)
    price = noise * np.sqrt(len(target))
    gram = donors.T @ donors + price * (firmness + RIDGE * np.eye(donors.shape[1]))
    root, _ = lapack.dpotrf(gram)
    moments, _ = lapack.dtrtrs(root, target @ donors + price * firmness * total, trans=1)
    weights: Floats = nnls(root, moments, maxiter=100 * len(gram))[0]
    return weights


def _scale(gaps: Floats, targets: Floats) -> Floats:
    """How roughly each control followed its series. A short history earns less trust in that."""
    rough = gaps.std(axis=0) + 1e-9 * np.abs(targets).max() + 1e-150
    size = root_mean_square(np.diff(targets, axis=0)) + rough
    doubt = DOUBTED_STEPS / (DOUBTED_STEPS + len(gaps))
    scale: Floats = np.sqrt((1 - doubt) * rough**2 + doubt * (np.median(rough / size) * size) ** 2)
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
            earlier = _earlier(gaps[:before, :treated], levels, len(gaps) - before)
            paths = np.vstack([paths, earlier[: DRAWS - len(paths)]])
        options.append((rate, paths))
    return min(options, key=lambda option: np.mean(option[1] ** 2))


def _earlier(gaps: Floats, levels: Floats, steps: int) -> Floats:
    """Placebos on earlier dates. Where the history is too short they stretch as a walk would."""
    reach = min(steps, len(gaps) // 2)
    # Golden-ratio strides keep any leading share of the dates evenly spread.
    share = np.arange(DRAWS) * 0.618034 % 1
    origins = (len(gaps) - reach - share * (0.75 * len(gaps) - reach)).astype(int)[:, None]
    series = np.arange(DRAWS)[:, None] % gaps.shape[1]
    paths: Floats = gaps[origins + np.arange(steps) * reach // steps, series]
    stretched: Floats = (paths - levels[origins - 1, series]) * np.sqrt(steps / reach)
    return stretched


def _loadings(gaps: Floats, rng: np.random.Generator) -> Floats:
    """[DRAWS, series] of unit size, as correlated as the series' gaps were before the event."""
    count = gaps.shape[1]
    if count == 1:
        return np.ones((DRAWS, 1))
    shared = (gaps.sum(axis=1).var() / (gaps.var(axis=0).sum() + 1e-300) - 1) / (count - 1)
    shared = np.clip(shared, 1 / MIXED_DONORS, 1)
    drawn = np.sqrt(shared) + np.sqrt(1 - shared) * rng.choice([-1, 1], (DRAWS, count))
    loadings: Floats = drawn / (root_mean_square(drawn) + 1e-300)
    return loadings
