"""The engine's forecast error beside statsmodels' exponential smoothing, on rolling origins.

python -m benchmarks.smoothing [DATA_FOLDER]
"""

import warnings

import numpy as np
from statsmodels.tsa.holtwinters import ExponentialSmoothing

from benchmarks.real_series import column, data_folder, labelled_series, step_of
from benchmarks.remembering import Context
from cfaas_compute.arrays import Floats
from cfaas_compute.timeseries.gaps import interpolate

ORIGINS = 8
SEASONS = {None: 0, "M": 12, "D": 7}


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


def error_ratios(values: Floats, step: str | None) -> Floats:
    horizon, errors = min(12, max(2, len(values) // 20)), np.zeros(3)
    for origin in np.linspace(0.6 * len(values), len(values) - horizon, ORIGINS).astype(int):
        history = values[:origin, None]
        ours = Context.of(history, step).forecast(horizon)[:, 0]
        peers = peer_forecasts(interpolate(history)[:, 0], SEASONS[step], horizon)
        errors += np.nanmean(np.abs([ours, *peers] - values[origin : origin + horizon]), axis=1)
    ratios: Floats = errors[0] / errors[1:]
    return ratios


def main() -> None:
    warnings.simplefilter("ignore")
    folder = data_folder()
    series = labelled_series(folder).items()
    ratios = {name: error_ratios(values, step_of(name)) for name, (values, _) in series}
    ratios["us_births"] = error_ratios(column(folder / "series/us_births.csv", "births"), "D")
    ratios["geometric mean"] = np.exp(np.log(list(ratios.values())).mean(axis=0))
    for name, (simple, best) in ratios.items():
        print(f"{name:20} {simple:.3f} of simple smoothing, {best:.3f} of the best by AICc")


if __name__ == "__main__":
    main()
