"""Forecast error beside statsmodels' exponential smoothing, on rolling origins.

python -m benchmarks.smoothing [DATA_FOLDER]
"""

import time
import warnings

import numpy as np
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from benchmarks.real_series import MONTHLY, column, data_folder, labelled_series
from cfaas_compute.smoothing import fit_smoother
from cfaas_compute.smoothing.gaps import Floats, interpolate

ORIGINS = 8


def peer_forecasts(history: Floats, period: int, horizon: int) -> tuple[Floats, Floats]:
    """Simple smoothing, and the best by AICc of no trend, a damped trend and a season."""
    seasons = [None, "add"] if period else [None]
    fits = [
        ExponentialSmoothing(
            history[-1000:], trend, bool(trend), season, seasonal_periods=period or None
        ).fit()
        for season in seasons
        for trend in (None, "add")
    ]
    return fits[0].forecast(horizon), min(fits, key=lambda fit: fit.aicc).forecast(horizon)


def error_ratios(values: Floats, periods: tuple[float, ...]) -> Floats:
    horizon = min(12, max(2, len(values) // 20))
    errors = np.zeros(3)
    for origin in np.linspace(0.6 * len(values), len(values) - horizon, ORIGINS).astype(int):
        history = values[:origin, None]
        ours = fit_smoother(history, periods).forecast(history, horizon)[:, 0]
        peers = peer_forecasts(interpolate(history)[:, 0], int(min(periods, default=0)), horizon)
        errors += np.nanmean(np.abs([ours, *peers] - values[origin : origin + horizon]), axis=1)
    ratios: Floats = errors[0] / errors[1:]
    return ratios


def main() -> None:
    warnings.simplefilter("ignore")
    folder = data_folder()
    series: dict[str, tuple[Floats, tuple[float, ...]]] = {
        name: (values, (12,) if name in MONTHLY else ())
        for name, (values, _) in labelled_series(folder).items()
    }
    series["us_births"] = column(folder / "series/us_births.csv", "births"), (7, 365.25)
    ratios = {name: error_ratios(*one) for name, one in series.items()}
    ratios["geometric mean"] = np.exp(np.log(list(ratios.values())).mean(axis=0))
    for name, (simple, best) in ratios.items():
        print(f"{name:20} {simple:.3f} of simple smoothing, {best:.3f} of the best by AICc")
    for steps, count, periods in ((8760, 10, (24, 168, 8766)), (333, 600, (7, 365.25))):
        history = np.random.default_rng(0).normal(size=(steps, count))
        history += 3 * np.sin(2 * np.pi * np.arange(steps) / periods[0])[:, None]
        began = time.process_time()
        fit_smoother(history, periods)
        print(f"{steps} steps x {count} series: {time.process_time() - began:.2f} s")


if __name__ == "__main__":
    main()
