"""Fit the distribution of an outcome's noise: its spread, its shape and its chance of the floor.

The spread is a gamma regression of the residuals' sizes (Smyth, 1989), and the others are logistic
regressions. Draws come from each row's influence, summed over clusters with random signs: the wild
score bootstrap (Kline and Santos, 2012).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import expit, logit

from cfaas_compute.arrays import DRAWS, Flags, Floats, Ints, evenly
from cfaas_compute.fit.design import DesignBuilder, Input
from cfaas_compute.fit.mechanism import MASS_AT_FLOOR
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.noise import Coefficients, Noise, NoiseFeatures, log_above
from cfaas_compute.scm.panel import Panel
from cfaas_compute.timeseries.forecast import Forecast

MOST_ROWS = 40_000
"""These show a chance of 1% to within a twentieth of itself."""
MOST_LEVELS = 64
"""A category with more has its own spread for each level, which a change does not move."""
LEVER_PRIOR = 0.1
"""The least prior deviation of a lever's effect on the log spread, for one of its own deviations.
Without it a weak effect would be shrunk away, and its uncertainty too."""
SHAPE_PRIOR = 0.3
UNSEEN_PRIOR = 0.5
"""Of a knot's logit, where caps hide every row."""
TAIL_ROWS = 15
"""Beyond the last knot, at the least."""
LARGEST_RATIO = 6.0
"""A larger residual counts as this many spreads, so that one outlier does not set the spread."""
RUN = 7


def fit_noise(
    factual: Factual, name: str, inputs: list[Input], rows: Ints, groups: list[Ints], caps: Floats
) -> Noise:
    """From the `rows`. `groups` are codes for every row, which may have spreads of their own.

    `caps` [rows of history] is empty, or has the value from which each row is censored.
    """
    rng, rows = np.random.default_rng(0), rows[evenly(len(rows), MOST_ROWS)]
    values, mean = factual.values[name][rows], factual.mean(name)[rows]
    low, is_whole = factual.model.domains[name].low, not (values % 1).any()
    is_large = {i.name: i.is_category and i.values.max() >= MOST_LEVELS for i in inputs}
    kept = [i for i in inputs if not (i.only_modifies or is_large[i.name])]
    groups = groups + [factual.values[n].astype(int) for n, large in is_large.items() if large]
    features, penalties, design = _features(kept, rows, mean, (values - mean).std(), low)
    plain = design[np.r_[0:3, 3 + features.acting]]
    priors = np.full(len(plain), SHAPE_PRIOR / np.sqrt(max(len(plain) / 7, 1)))
    clusters, is_off = clusters_of(factual.panel, rows), values > low
    signs = rng.choice([-1.0, 1.0], (clusters.max() + 1, DRAWS))[clusters]

    floor: Floats = np.zeros((1 + DRAWS, 0, len(plain)))
    centre = mean
    if 1 - is_off.mean() > MASS_AT_FLOOR and is_off.sum() > 2:
        fit = _Logistic.of(plain, ~is_off, 0.0, np.r_[10, 1, 10, 3 * priors[3:]])
        floor = fit.with_draws(fit.residuals, signs, rng)[:, None]
        centre = low + (mean - low) * np.exp(-log_above(fit.coefficients @ plain))
        rows, values, centre, signs = rows[is_off], values[is_off], centre[is_off], signs[is_off]
        design, plain = design[:, is_off], plain[:, is_off]

    residuals = values + is_whole * rng.uniform(-0.5, 0.5, len(rows)) - centre
    size = np.abs(residuals).mean() + 1e-9 * np.abs(values).mean() + 1e-300
    sizes, offsets = np.abs(residuals) / size + 1e-6, np.zeros(factual.rows)
    spread = _Gamma.of(design, sizes, penalties, offsets[rows])
    for codes in groups:
        ratios = np.minimum(spread.ratios * np.exp(-offsets[rows]), LARGEST_RATIO)
        offsets += _shrunk_logs(ratios, codes[rows], int(codes.max()) + 1)[codes]
    if offsets.any():
        spread = _Gamma.of(design, sizes, penalties, offsets[rows])
    log_spread = spread.coefficients @ design + offsets[rows]
    errors, limits = residuals / size * np.exp(-log_spread), np.full(len(rows), np.inf)
    if len(caps):
        limits = (caps[rows] - is_whole / 2 - centre) / size * np.exp(-log_spread)

    pooled, reach = _pooled(errors), np.clip(logit(1 - min(TAIL_ROWS / len(rows), 0.4)), 1, 7)
    knots = np.linspace(-reach, reach, 2 * int(np.ceil(reach / 1.4)) + 1)
    shaped, priors = np.vstack([plain, log_spread]), np.r_[UNSEEN_PRIOR, priors[1:], SHAPE_PRIOR]
    shape = []
    for knot in knots:
        edge, *near = np.interp(knot + np.array([0, -0.5, 0.5]), *pooled[::-1])
        density, seen = np.diff(expit([knot - 0.5, knot + 0.5])) / np.diff(near), limits > edge
        fit = _Logistic.of(shaped[:, seen], errors[seen] <= edge, knot, priors)
        # A shape is measured from the fitted centre and spread, whose errors it partly undoes.
        # Not so under a cap, where the centre and the spread lean on values that were drawn.
        own = density * (errors + edge * (np.minimum(spread.ratios, LARGEST_RATIO) - 1))[seen]
        own *= not len(caps)
        own = own.clip(-1, 1) * fit.variances / (expit(knot) * expit(-knot))
        shape.append(fit.with_draws(fit.residuals + own, signs[seen], rng))
    found = Coefficients(spread.with_draws(signs, rng)[:, None], floor, np.stack(shape, axis=1))
    bounds = np.where(factual.values[name][: len(caps)] >= caps, caps, np.nan)
    return Noise(
        features, found, offsets.astype(np.float32), float(np.log(size)), knots, pooled, low,
        is_whole, bounds,
    )  # fmt: skip


def growth_of(factual: Factual, name: str, rows: Ints, forecast: Forecast) -> tuple[float, float]:
    """A line through the mean square of past forecasts' errors at each lead, in residuals."""
    errors, step = forecast.errors[name], factual.panel.step
    squares = np.ma.masked_invalid(errors.given.reshape(len(errors.given), -1).astype(float) ** 2)
    since = rows[step[rows] >= step[forecast.recent] + errors.origins.min(initial=step[rows[-1]])]
    usual = np.mean(factual.residuals(name)[since if len(since) else rows] ** 2)
    if squares.count() < TAIL_ROWS or not usual:
        return 1.0, 0.0
    lead = 1 + np.flatnonzero(squares.count(axis=1))
    ratios = np.asarray(squares.mean(axis=1).compressed()) / usual
    first, slope = nnls(np.column_stack([np.ones(len(lead)), lead]), ratios)[0]
    return max(float(first), 0.01), float(slope)


def _features(
    inputs: list[Input], rows: Ints, mean: Floats, noise: float, low: float
) -> tuple[NoiseFeatures, "_Penalties", Floats]:
    """And their columns [feature, rows], after a constant. Only levers have curves."""
    inputs = [
        replace(
            item,
            flexible=item.flexible and item.is_lever,
            is_code=item.is_code and item.is_lever and len(np.unique(item.values)) < MOST_LEVELS,
            confounds=False,
            confounds_with=(),
        )
        for item in inputs
    ]
    builder = DesignBuilder(inputs, rows)
    family, plain = builder.additive(), len(builder.linear().columns)
    columns = family.columns[:, 0]
    sources = builder.basis.sources[columns]
    is_lever = np.array([inputs[at].is_lever for at in sources], bool)
    acting = np.flatnonzero(is_lever[:plain])
    ends = np.array([mean.min(), mean.max()])
    origin = min(low, ends[0]) - 0.02 * (mean.mean() - low) - 1e-12 if low > -np.inf else np.nan
    reads, width = tuple(item.name for item in inputs), 2 + len(columns)
    raw = NoiseFeatures(
        reads, builder.basis, columns, acting, origin, ends, np.zeros(width), np.ones(width)
    )
    values = [item.values[rows][None] for item in inputs]
    design = np.vstack([raw.of_mean(mean[None])[0], raw.of_inputs(values, len(rows))[0]])
    centres, scales = design.mean(axis=1), design.std(axis=1)
    # A mean that hardly varies must not be magnified, or its own error would move the noise.
    scales[:2] = np.fmax(scales[:2], noise / 2 / np.array([1, mean.mean() - origin]))
    scales = np.where(scales > 1e-9 * np.abs(centres), scales, np.inf)
    design = np.vstack([np.ones(len(rows)), (design - centres[:, None]) / scales[:, None]])
    # The constant, the mean, the conditions, the levers' curves, and each lever.
    groups = np.r_[0, 1, 1, np.where(is_lever, 3, 2)]
    groups[3 + acting] = 4 + sources[acting]
    least = np.where(groups > 3, LEVER_PRIOR / np.sqrt(max(len(acting) / 4, 1)), 1e-4)
    penalties = _Penalties(groups, np.r_[10, least[1:]])
    return raw._replace(centres=centres, scales=scales), penalties, design


@dataclass(frozen=True, eq=False)
class _Penalties:
    groups: Ints
    least: Floats
    """Each coefficient's least prior deviation."""


@dataclass(frozen=True, eq=False)
class _Fit:
    coefficients: Floats
    design: Floats
    covariance: Floats
    priors: Floats

    def with_draws(self, scores: Floats, signs: Floats, rng: np.random.Generator) -> Floats:
        """[1 + draw, feature]. The prior's own term allows for the bias of shrinkage."""
        prior = rng.choice([-1.0, 1.0], (len(self.priors), DRAWS)) / self.priors[:, None]
        deviations = self.covariance @ ((self.design * scores) @ signs + prior) / np.sqrt(DRAWS)
        return np.vstack([self.coefficients, deviations.T])


@dataclass(frozen=True, eq=False)
class _Logistic(_Fit):
    residuals: Floats
    variances: Floats

    @classmethod
    def of(cls, design: Floats, flags: Flags, offset: float, priors: Floats) -> "_Logistic":
        """The posterior mode, by Newton's method with bounded steps."""
        found = np.zeros(len(design))
        for _ in range(25):
            chance = expit(found @ design + offset)
            variances = chance * (1 - chance)
            covariance = np.linalg.inv((design * variances) @ design.T + np.diag(priors**-2.0))
            gradient = design @ (flags - chance) - found / priors**2
            step = covariance @ gradient
            found = found + step / max(np.abs(step).max() / 2, 1)
            if step @ gradient < 0.1:
                break
        return cls(found, design, covariance, priors, flags - chance, variances)


@dataclass(frozen=True, eq=False)
class _Gamma:
    fit: _Fit
    ratios: Floats
    scores: Floats

    @property
    def coefficients(self) -> Floats:
        return self.fit.coefficients

    def with_draws(self, signs: Floats, rng: np.random.Generator) -> Floats:
        return self.fit.with_draws(self.scores, signs, rng)

    @classmethod
    def of(cls, design: Floats, sizes: Floats, penalties: _Penalties, offsets: Floats) -> "_Gamma":
        """Fisher scoring, whose weights are constant, with MacKay's update of each prior."""
        gram, groups = design @ design.T, penalties.groups
        found, priors = np.zeros(len(design)), np.maximum(penalties.least, 0.3)
        for _ in range(15):
            ratios = sizes * np.exp(-(found @ design + offsets).clip(-20, 20))
            residuals = np.minimum(ratios, LARGEST_RATIO) - 1
            variance = max(float(np.mean(residuals**2)), 0.1)
            covariance = np.linalg.inv(gram / variance + np.diag(priors**-2.0))
            found = covariance @ (gram @ found + design @ residuals) / variance
            determined = np.maximum(1 - np.diag(covariance) / priors**2, 1e-9)
            learned = np.sqrt(np.bincount(groups, found**2)[groups])
            learned /= np.sqrt(np.bincount(groups, determined)[groups])
            used, priors = priors, learned.clip(penalties.least, 10)
        return cls(_Fit(found, design, covariance, used), ratios, residuals / variance)


def _shrunk_logs(ratios: Floats, codes: Ints, groups: int) -> Floats:
    """[group]: the log of each one's mean, pooled by empirical Bayes."""
    counts = np.bincount(codes, minlength=groups)
    means = np.bincount(codes, ratios, groups) / np.maximum(counts, 1) / ratios.mean()
    within = np.sum((ratios / ratios.mean() / (means[codes] + 1e-300) - 1) ** 2)
    noise = max(within / max(len(codes) - np.count_nonzero(counts), 1), 0.3) / (counts + 1e-9)
    between = max(float(np.average((means - 1) ** 2 - noise, weights=counts)), 0)
    return np.asarray(np.log1p((means - 1) * between / (between + noise)))


def _pooled(errors: Floats) -> Floats:
    """[2, point]: quantiles and their logits, with exponential tails and room for any outlier."""
    reach = float(np.clip(np.log(len(errors) / 2), 1, 9))
    logits = np.linspace(-reach, reach, 41)
    edges = np.quantile(errors, expit(logits)) + 1e-6 * logits
    back = min(2.5, reach)
    inner = np.interp([back - reach, reach - back], logits, edges)
    low, high = edges[[0, -1]] + (edges[[0, -1]] - inner) / back * (30 - reach)
    return np.array([np.r_[-1e12, low, edges, high, 1e12], np.r_[-600, -30, logits, 30, 600]])


def clusters_of(panel: Panel, rows: Ints) -> Ints:
    """Rows share their errors within an entity, or where there are few, within a run of steps."""
    unit, step = panel.unit[rows].astype(np.int64), panel.step[rows]
    clusters = unit if panel.units >= DRAWS else step // RUN * panel.units + unit
    codes = np.unique(clusters, return_inverse=True)[1]
    return codes if codes.max() >= DRAWS else np.arange(len(rows))
