"""Seasons, smoothers and forecasts.

A history is a float array [steps, series] on a regular grid, with NaN where nothing was recorded.
"""

from cfaas_compute.timeseries.exponential import ExponentialSmoother
from cfaas_compute.timeseries.seasons import Seasons, fit_seasons

__all__ = ["ExponentialSmoother", "Seasons", "fit_seasons"]
