"""Event-free series whose one-step noise has a standard deviation of 1."""

import numpy as np
from scipy.signal import lfilter

from cfaas_compute.smoothing.gaps import Floats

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
