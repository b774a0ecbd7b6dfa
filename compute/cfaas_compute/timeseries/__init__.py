"""Forecasts by a weighted combination of exponential smoothers.

A history is a float array [steps, series] on a regular grid, with NaN where nothing was recorded.
"""

from cfaas_compute.timeseries.combination import fit_smoother
from cfaas_compute.timeseries.exponential import ExponentialSmoother
from cfaas_compute.timeseries.seasons import Seasons, fit_seasons
from cfaas_compute.timeseries.smoother import Smoother

__all__ = ["ExponentialSmoother", "Seasons", "Smoother", "fit_seasons", "fit_smoother"]
