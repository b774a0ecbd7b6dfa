"""The online detector, one step at a time: `python -m benchmarks.alerts [DATA FOLDER]`.

It is calibrated on the first half of each series, and sees the second half as it arrives.
"""

import numpy as np
from scipy.signal import lfilter

from benchmarks.real_series import MONTHLY, column, data_folder, labelled_series
from cfaas_compute.arrays import Floats
from cfaas_compute.events.detect.online import LOOK_BACK, calibrate, scan
from cfaas_compute.events.shapes import Shape

SIGMAS, WITHIN, PLANTINGS = (5, 7, 10), 3, 8
SHAPES = {
    "one step": Shape("spike", 0, 0),
    "three steps": Shape("spike", 0, 2),
    "decay": Shape("decay", 0, half_life=4),
    "shift": Shape("shift", 0),
}


def noise(degrees: float, carried: float, shape: tuple[int, int], seed: int = 0) -> Floats:
    """An autoregression on Student's t."""
    shocks = np.random.default_rng(seed).standard_t(degrees, shape)
    return np.asarray(lfilter([1], [1, -carried], shocks, axis=0))


def false_alerts(values: Floats, history: int) -> float:
    """For each 1,000 rows. An event that shows on several steps in a row counts once."""
    calibrations = calibrate(values[:history], 0, (), len(values) - history)
    alerts, last = 0, np.full(values.shape[1], -np.inf)
    for step in range(history, len(values)):
        first = max(step - max(its.settling for its in calibrations), 0)
        window = values[first : step + 1]
        for one in scan(window, np.ones(window.shape), first, step, calibrations):
            if one.shape.start > last[one.series] + LOOK_BACK:
                alerts, last[one.series] = alerts + 1, one.shape.start
    return 1000 * alerts / values[history:].size


def caught(values: Floats, periods: tuple[float, ...], shape: Shape, sigmas: float) -> list[bool]:
    """Sizes are in standard deviations of the filter's errors over the 60 steps before."""
    found = []
    for at, start in enumerate(
        np.linspace(len(values) // 2, len(values) - 5, PLANTINGS, dtype=int)
    ):
        history = max(start - 20, len(values) // 2)
        (calibration,) = calibrate(values[:history, None], 0, periods, len(values) - history)
        first = max(start - calibration.settling, 0)
        adjusted = values[:start] - calibration.pattern[:start]
        errors = calibration.smoother.whiten((adjusted - adjusted[0])[:, None])[-60:]
        size = sigmas * np.nanstd(errors) * (-1) ** at
        planted = values + size * shape.at(np.arange(len(values)) - start)
        windows = (planted[first : start + age + 1, None] for age in range(WITHIN))
        seen = (
            one
            for window in windows
            for one in scan(window, 1 + 0 * window, first, first + len(window) - 1, [calibration])
        )
        found.append(any(abs(one.shape.start - start) <= 2 for one in seen))
    return found


def main() -> None:
    print("False alerts in 1,000 rows, after 200 and after 1,000 steps of history")
    for degrees, carried in ((1000, 0), (5, 0.5), (3, 0.5), (4, 0.9)):
        rates = (
            false_alerts(noise(degrees, carried, (history + 300, 100)), history)
            for history in (200, 1000)
        )
        print(f"  t({degrees}), AR {carried}:", *(f"{rate:.2f}" for rate in rates), flush=True)
    folder = data_folder()
    series = [
        (values, (12.0,) if name in MONTHLY else ())
        for name, (values, _) in labelled_series(folder).items()
        if len(values) >= 100 and not np.isnan(values).any()
    ]
    series.append((column(folder / "series/us_births.csv", "births"), (7.0, 365.25)))
    print(f"Caught within {WITHIN} steps in {len(series)} real series, at {SIGMAS} sigmas")
    for name, shape in SHAPES.items():
        shares = (np.mean([caught(*its, shape, sigmas) for its in series]) for sigmas in SIGMAS)
        print(f"  {name}:", *(f"{share:.0%}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
