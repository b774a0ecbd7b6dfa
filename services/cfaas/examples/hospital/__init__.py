"""Two years of a ward's days. It books planned patients, and emergencies come as they will."""

from datetime import date, timedelta

import numpy as np
import polars as pl

DAYS = 730


def generate(seed: int = 5) -> pl.DataFrame:
    """The default seed gives `data.csv`. Nine in ten of those booked come, and need a bed."""
    rng, step = np.random.default_rng(seed), np.arange(DAYS)
    temperature = 11 - 8 * np.cos(2 * np.pi * (step - 20) / 365.25) + rng.normal(0, 3, DAYS)
    booked, beds = rng.integers(25, 56, DAYS), rng.choice([100, 105, 110, 115], DAYS)
    needed = rng.binomial(booked, 0.9) + rng.poisson(70 - temperature)
    return pl.DataFrame(
        {
            "day": [date(2023, 1, 1) + timedelta(days) for days in range(DAYS)],
            "booked": booked,
            "beds": beds,
            "temperature": temperature.round(1),
            "patients": np.minimum(needed, beds),
        }
    )
