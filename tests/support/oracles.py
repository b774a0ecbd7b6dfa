"""A fitted model's figures by plain NumPy, which shares no code with the kernels."""

import numpy as np


def standard_errors(fitted, outcome, changed, codes):
    """Of each group's sum, from every row, for a log link with proportional noise and no lags."""
    mechanism, rows = fitted.model.mechanisms[outcome], len(codes)
    assert (mechanism.link.curve, mechanism.proportional) == ("log", True)
    recorded = {name: values[:rows] for name, values in fitted.factual.values.items()}
    before, after = (
        mechanism.draws(np.array([values[name] for name in mechanism.inputs]))
        for values in (recorded, recorded | changed)
    )
    shifts = after - before
    deviations = (recorded[outcome] * np.exp(shifts[:, 0]))[:, None] * shifts[:, 1:]
    return np.linalg.norm([np.bincount(codes, draw) for draw in deviations.T], axis=0)
