"""The stored format: a tag for each class in a model, and a key for each of its fields.

A key is written `key` if the attribute has the same name, and `key=attribute` if not. So to rename
an attribute, change only what follows the `=`. Any other change to a tag, a key or the meaning of
a value makes a new format: raise `FORMAT`, and the service fits every stored model again.
"""

from pydantic import BaseModel

from cfaas.engine import ports
from cfaas.engine.calendar import Calendar
from cfaas.engine.events.fitted_events import FittedEvents, Gating
from cfaas.engine.events.recurrences import Recurrence
from cfaas.engine.fitted import Fitted
from cfaas.engine.frame import Frame
from cfaas.engine.training_summary import TrainingSummary
from cfaas.schemas import events as shown
from cfaas.schemas.catalog import Column
from cfaas.schemas.common import Comparison
from cfaas.schemas.spec import Spec
from cfaas_compute import events, gate
from cfaas_compute.diagnostics import propensity
from cfaas_compute.events import outcome_effects
from cfaas_compute.events.terms import EventTerm
from cfaas_compute.jacobians import chebyshev, prefix_sums, row_series
from cfaas_compute.scm import basis, factual, formula, links, model, noise, panel, terms
from cfaas_compute.simulation import stochastic
from cfaas_compute.timeseries import baseline, direct, errors, forecast, recurring, series

FORMAT = 5

DOCUMENTS: dict[str, type[BaseModel]] = {"spec": Spec, "comparison": Comparison}
"""Public documents, which are stored as the JSON that the API fixes."""

RECORDS: dict[str, tuple[type, str]] = {
    "model": (
        Fitted,
        "frame factual expansions prefix_sums importance forecast noises propensities"
        " collinear_inputs"
        " doubts weak_instruments ties checks events=fitted_events training expanded_rows",
    ),
    # The table
    "frame": (
        Frame,
        "spec columns calendar rows missing scheduled continuing caps lifetime unordered_end"
        " shortening periods",
    ),
    "lives": (stochastic.Lives, "outcome level entity step clocks"),
    "durations": (stochastic.Durations, "outcome duration period edges"),
    "column": (Column, "kind levels low high missing"),
    "calendar": (Calendar, "unit zone times past step"),
    "panel": (panel.Panel, "step unit units"),
    "training": (TrainingSummary, "rows declared periods ranges variation"),
    # The structural causal model
    "scm": (model.CausalModel, "domains nodes"),
    "factual": (factual.Factual, "model panel values responses linear_predictors averaged"),
    "nuisance": (
        terms.Nuisance,
        "terms coefficients entity_effects lag_coefficients lag_fill entity_sizes",
    ),
    "linear_trend": (terms.LinearTrend, "centre spread"),
    "local_level": (terms.LocalLevel, "knots"),
    "harmonics": (terms.Harmonics, "season orders"),
    "group_means": (terms.GroupMeans, "groups means"),
    "group_effects": (terms.GroupEffects, "groups size"),
    "missing_indicators": (terms.MissingIndicators, "causes outcome lags"),
    "event_term": (EventTerm, "shapes peaks touched series"),
    "domain": (model.Domain, "low high levels rest"),
    "distributed_lag": (model.DistributedLag, "source weights usual level"),
    "spillover": (model.Spillover, "source across beside weights centres is_log least"),
    "formula": (model.Formula, "expression"),
    "expression": (formula.Expression, "op args value"),
    "mechanism": (
        model.Mechanism,
        "inputs link response draws nuisance degrees_of_freedom ar_coefficients ar_draws"
        " proportional",
    ),
    "link": (links.Link, "curve origin scale softness"),
    "response": (basis.Response, "basis single left right paired added"),
    "group_slopes": (basis.GroupSlopes, "input features centres slopes"),
    "tails": (basis.Tails, "low high sizes"),
    "basis": (basis.Basis, "axes splines levels networks"),
    "axes": (basis.Axes, "centre spread knee saturates warped_centre warped_spread"),
    "splines": (basis.SplineBasis, "axis knot width offset slope"),
    "levels": (basis.Levels, "input code share"),
    "network": (basis.Network, "reads first second second_bias"),
    "noise": (
        noise.Noise,
        "features coefficients offsets log_size knots pooled low is_whole at_least growth",
    ),
    "noise_features": (
        noise.NoiseFeatures,
        "reads basis columns acting origin ends centres scales",
    ),
    "noise_coefficients": (noise.Coefficients, "spread floor shape"),
    "propensity": (propensity.PropensityModel, "expected residual_sd"),
    # Jacobians
    "chebyshev_axis": (chebyshev.Axis, "low high terms centre knee discrete"),
    "expansion": (row_series.Expansion, "terms drivers mediators"),
    "series_term": (row_series.SeriesTerm, "axes coefficients"),
    "prefix_sums": (
        prefix_sums.PrefixSums,
        "names edges recorded long_edges sampled_importance main_effects",
    ),
    "main_effect_sums": (prefix_sums.MainEffectSums, "axis moves draws errors clipped"),
    # Forecasts
    "forecast": (
        forecast.Forecast,
        "recent periods sources chances errors baselines detected formula_gaps",
    ),
    "averaged": (factual.Averaged, "gaps rest shares"),
    "past_errors": (errors.PastErrors, "origins cycle usual given sizes"),
    "baseline": (baseline.Baseline, "direct remainder gain divisor output weight"),
    "series_forecaster": (series.SeriesForecaster, "raw cycles combination holidays"),
    "combination": (direct.Combination, "periods window weights"),
    "cycles": (recurring.Cycles, "periods year holidays"),
    "holiday_effects": (recurring.HolidayEffects, "shares amounts"),
    # Events, as arrays
    "events": (
        FittedEvents,
        "events by_outcome hidden gating recurrences terms seasonal expected sensitivities",
    ),
    "outcome_effects": (outcome_effects.EventEffects, "scale effects"),
    "effect_scale": (outcome_effects.EffectScale, "series usual floor ar_coefficients known"),
    "effect": (
        events.EventEffect,
        "shape basis series sizes errors degrees_of_freedom residual_gaps paths loadings",
    ),
    "shape": (events.Shape, "kind start end half_life"),
    "gating": (Gating, "static learned experience record saved"),
    "gate_record": (gate.Record, "replays ratio harms evidence"),
    "recurrence": (Recurrence, "name days offsets"),
    # Events, as memory is told of them
    "measured_event": (ports.Measured, "event shape half_life effects confidence"),
    "measured_effect": (shown.Effect, "size interval basis"),
    "event": (
        ports.Event,
        "id start end shape half_life where outcome type lends archived detection reversal",
    ),
    "detection": (ports.Detection, "name effect sigmas score confidence trigger children recurs"),
    "detection_child": (shown.Child, "outcome where effect"),
    "trigger": (shown.Trigger, "variable time jump"),
}
