"""Event-free series whose one-step noise has a standard deviation of 1."""

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.arrays import Floats

COURSES = ("white", "autocorrelated", "walk", "trending", "growing", "seasonal", "counts", "rare")
PERIODS = (7, 365.25)


def quiet_series(course: str, steps: int, count: int, rng: np.random.Generator) -> Floats:
    noise, step = rng.normal(size=(steps, count)), np.arange(steps)[:, None]
    series: Floats
    match course:
        case "autocorrelated":
            series = lfilter([1], [1, -0.7], noise, axis=0)
        case "walk":
            series = noise.cumsum(axis=0)
        case "trending":
            series = noise + rng.uniform(-0.3, 0.3, count) * step
        case "growing":
            series = noise + 20 * np.exp(step / steps)
        case "seasonal":
            series = noise + 4 * rng.normal(size=(7, count))[step[:, 0] % 7]
        case "counts" | "rare":
            mean = rng.uniform(3, 30, count) if course == "counts" else rng.uniform(0.2, 2, count)
            series = rng.poisson(mean, (steps, count)) / np.sqrt(mean)
        case _:
            series = noise
    return series


def eventful_panel(steps: int, count: int, rng: np.random.Generator) -> Floats:
    """Slowly wandering series with glitches, which read high for a few steps, and lasting changes.

    Four in five lasting changes are falls. Each series has about one event in 40 steps.
    """
    panel = rng.normal(size=(steps, count)) + 0.1 * quiet_series("walk", steps, count, rng)
    for start, series in np.argwhere(rng.random(panel.shape) < 1 / 40):
        if rng.random() < 0.6:
            panel[start : start + rng.integers(1, 7), series] += rng.uniform(6, 14)
        else:
            panel[start:, series] += rng.choice([-1, 1], p=[0.8, 0.2]) * rng.uniform(5, 9)
    return panel
