"""Event effects: known answers, placebos, holidays and speed.

python -m benchmarks.effects [DATA_FOLDER]
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

from benchmarks.real_series import MONTHLY, data_folder, labelled_series
from benchmarks.simulated_series import COURSES, PERIODS, quiet_series
from cfaas_compute.arrays import Floats
from cfaas_compute.events import EventEffect, EventSpec, Kind, detect_events, fit_effects
from cfaas_compute.events.specs import root_mean_square

LEVEL = 0.95
ALONE = np.ones(1, dtype=bool)
PLACEBO_KINDS: tuple[Kind | None, ...] = ("spike", "decay", "shift", "ramp", None)


def interval(effect: EventEffect, stop: int) -> tuple[float, float]:
    """The sum over the effect's cells before `stop`, and its interval's half-width."""
    step = np.arange(effect.shape.start, stop)[:, None]
    error = root_mean_square(effect.summed_deviations(step, effect.series))
    reach = special.stdtrit(effect.degrees_of_freedom, (1 + LEVEL) / 2) * error
    return float(effect.at(step, effect.series).sum()), float(reach)


def significant(history: Floats, periods: tuple[float, ...], claim: EventSpec) -> bool:
    total, reach = interval(fit_effects(history, periods, [claim]).each[0], len(history))
    return abs(total) > reach


def load_case(folder: Path) -> tuple[Floats, tuple[float, ...], EventSpec]:
    """An event case's outcome alone, with no conditions taken out."""
    spec, case = (json.loads((folder / f"{name}.json").read_text()) for name in ("spec", "case"))
    outcome = next(name for name, one in spec["variables"].items() if one["role"] == "outcome")
    table, anchor = pl.read_csv(folder / "data.csv", infer_schema_length=None), case["anchors"][0]
    wide, touched = table.select(spec["time"], outcome), ALONE
    if "entity" in spec:
        wide = table.pivot(spec["entity"], index=spec["time"], values=outcome)
        touched = np.array(wide.columns[1:]) == anchor["where"][spec["entity"]]
    times = wide[spec["time"]].to_list()
    end = times.index(anchor["end"]) if "end" in anchor else None
    claim = EventSpec(times.index(anchor["start"]), touched, end, anchor.get("shape"))
    return wide[:, 1:].to_numpy().astype(float), PERIODS if spec["time"] == "date" else (), claim


def known_answers(folder: Path) -> None:
    for name in ("nile", "prop99", "germany", "bike_sandy"):
        history, periods, claim = load_case(folder / name)
        question = json.loads((folder / name / "case.json").read_text())["questions"][0]
        effect = fit_effects(history, periods, [claim]).each[0]
        steps = 1 if claim.end else len(history) - claim.start
        total, reach = np.array(interval(effect, len(history))) / steps
        shams = [significant(*sham) for sham in sham_claims(history, periods, claim)]
        print(
            f"{name:11} {-total:.1f} ± {reach:.1f} ({effect.shape.kind}, {effect.basis}); truth"
            f" {question['truth']}, accept {question['accept']}; placebos {sum(shams)}/{len(shams)}"
        )


def sham_claims(
    history: Floats, periods: tuple[float, ...], claim: EventSpec
) -> Iterator[tuple[Floats, tuple[float, ...], EventSpec]]:
    """The claim on each untouched series, and on other dates where the real event is left out."""
    others = history[:, ~claim.touched]
    for touched in np.eye(others.shape[1], dtype=bool):
        yield others, periods, EventSpec(claim.start, touched)
    for part in (history[: claim.start], history[claim.start :])[: 1 + claim.touched.all()]:
        for start in range(8, len(part) - 3, max(len(part) // 40, 1)):
            end = claim.end and start + claim.end - claim.start
            yield part, periods, EventSpec(start, claim.touched, end, claim.kind)


def placebo_dates(name: str, histories: list[tuple[Floats, tuple[float, ...]]]) -> None:
    rng, shares = np.random.default_rng(0), []
    for kind in PLACEBO_KINDS:
        found = [
            significant(values, periods, EventSpec(start, ALONE, kind=kind))
            for values, periods in histories
            for start in [int(len(values) * rng.uniform(0.2, 0.9))]
        ]
        shares.append(f"{kind or 'open'} {np.mean(found):.1%}")
    print(f"placebo dates, {name}, {len(histories)} each: {', '.join(shares)}")


def false_detections() -> None:
    found = []
    for course in COURSES:
        quiet = quiet_series(course, 330, 100, np.random.default_rng(2))
        claims = [EventSpec.of([one], 100) for one in detect_events(quiet, PERIODS)]
        sums = [interval(effect, 330) for effect in fit_effects(quiet, PERIODS, claims).each]
        found += [abs(total) > reach for total, reach in sums]
    print(f"false detections called significant: {np.mean(found):.1%} of {len(found)}")


def speed() -> None:
    rng = np.random.default_rng(3)
    for steps, count, share in ((330, 600, 0.0), (330, 600, 1.0), (100_000, 1, 1.0)):
        history = quiet_series("seasonal", steps, count, rng) + quiet_series("walk", steps, 1, rng)
        claims = [
            EventSpec(
                int(rng.integers(20, steps)),
                (rng.random(count) < share) | (np.arange(count) == index % count),
                kind=PLACEBO_KINDS[index % 5],
            )
            for index in range(100 if share and count > 1 else 300)
        ]
        began = time.process_time()
        fit_effects(history, PERIODS, claims)
        print(
            f"{steps} steps x {count} series, {len(claims)} claims on"
            f" {'all' if share else 'one each'}: {time.process_time() - began:.1f} s"
        )


def main() -> None:
    folder, rng = data_folder(), np.random.default_rng(1)
    known_answers(folder / "cases")
    real = labelled_series(folder).items()
    placebo_dates(
        "real", [(one[:, None], (12,) * (name in MONTHLY)) for name, (one, _) in real] * 4
    )
    quiet = [quiet_series(course, 120, 1, rng) for course in COURSES * 20]
    placebo_dates("simulated", [(one, PERIODS) for one in quiet])
    false_detections()
    speed()


if __name__ == "__main__":
    main()
