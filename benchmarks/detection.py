"""Detected events against people's labels, on event-free series, and on planted events.

python -m benchmarks.detection [DATA_FOLDER]
"""

import time
from collections.abc import Iterable

import numpy as np

from benchmarks.real_series import data_folder, labelled_series
from benchmarks.simulated_series import COURSES, PERIODS, quiet_series
from cfaas_compute.arrays import Floats
from cfaas_compute.events import Shape, detect_events, group_candidates

MARGIN = 5
STEPS = 333


def matched(marked: Iterable[int], found: set[int]) -> int:
    free = set(found)
    for point in sorted(marked):
        distance, nearest = min(((abs(one - point), one) for one in free), default=(np.inf, 0))
        if distance <= MARGIN:
            free.remove(nearest)
    return len(found) - len(free)


def f1(values: Floats, annotations: list[list[int]]) -> float:
    """The Turing data set's metric, in which step 0 always counts as a change."""
    candidates = detect_events(values[:, None])
    found = {0, *(candidates[group[0]].shape.start for group in group_candidates(candidates))}
    marked = [{0, *points} for points in annotations]
    precision = matched(set().union(*marked), found) / len(found)
    recall = float(np.mean([matched(points, found) / len(points) for points in marked]))
    return 2 * precision * recall / (precision + recall)


def false_share(course: str, count: int, steps: int = STEPS) -> float:
    quiet = quiet_series(course, steps, count, np.random.default_rng(0))
    return len(detect_events(quiet, PERIODS)) / quiet.size


def found_share(course: str, count: int, largest: float = 8.0) -> float:
    """One spike, decay or shift of 5 to `largest` sigmas in each series, found within 2 steps."""
    rng = np.random.default_rng(1)
    values, starts = quiet_series(course, STEPS, count, rng), rng.integers(20, STEPS - 10, count)
    for series, start in enumerate(starts):
        shape = (Shape("spike", start), Shape("decay", start), Shape("shift", start))[series % 3]
        size = rng.choice([-1, 1]) * rng.uniform(5, largest)
        values[:, series] += size * shape.regressor(STEPS)
    found = detect_events(values, PERIODS)
    return (
        len({one.series for one in found if abs(one.shape.start - starts[one.series]) <= 2}) / count
    )


def main() -> None:
    scores = [f1(*series) for series in labelled_series(data_folder()).values()]
    print(f"mean F1 on {len(scores)} labelled series: {np.mean(scores):.3f}")
    for course in COURSES:
        began = time.process_time()
        false, seconds = false_share(course, 600), time.process_time() - began
        print(
            f"{course:15} false {false:.2%} of rows in {seconds:.1f} s; found"
            f" {found_share(course, 300):.1%} at 5-8 sigmas, {found_share(course, 300, 5):.1%} at 5"
        )


if __name__ == "__main__":
    main()
