"""Sensitivity of an effect to unmeasured confounding."""

import numpy as np


def robustness_value(effect: float, lever_sd: float, outcome_sd: float) -> float:
    """Cinelli and Hazlett's (2020) robustness value of an `effect` for each unit of a lever.

        (sqrt(f^4 + 4 f^2) - f^2) / 2,    f = effect lever_sd / outcome_sd

    It is the share of the residual variance, of both lever and outcome, that an unmeasured
    confounder would have to explain for the effect to be 0. Both deviations are of residuals.
    """
    f_squared = min((effect * lever_sd / (outcome_sd + 1e-300)) ** 2, 1e6)
    return float((np.sqrt(f_squared**2 + 4 * f_squared) - f_squared) / 2)
