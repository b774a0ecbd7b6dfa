"""Forecast error with no memory, with every anchor, with static weights and with the gate.

Detection, effects and the smoother are fitted anew at each origin, on the steps before it.

python -m benchmarks.memory [DATA_FOLDER]
"""

import time
import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.real_series import MONTHLY, data_folder, labelled_series
from benchmarks.simulated_series import PERIODS, eventful_panel
from cfaas_compute.events import Claim, Effects, detect_events, fit_effects
from cfaas_compute.gate import Gate, anchor_traits, question_traits, static_relevance
from cfaas_compute.gate.training import train_gate
from cfaas_compute.smoothing import fit_smoother
from cfaas_compute.smoothing.gaps import Floats

ORIGINS = 12
CHOICES = ("every anchor", "static weights", "gate")


def forecast(
    history: Floats, periods: tuple[float, ...], horizon: int, effects: Effects, weights: Floats
) -> Floats:
    added = effects.total(len(history) + horizon, weights=weights)
    calm = history - added[: len(history)]
    return fit_smoother(calm, periods).forecast(calm, horizon) + added[len(history) :]


def detected_claims(history: Floats, periods: tuple[float, ...]) -> list[Claim]:
    return [Claim.of([one], history.shape[1]) for one in detect_events(history, periods)]


def error_ratios(
    values: Floats,
    periods: tuple[float, ...],
    origins: Sequence[int],
    horizon: int,
    gate: Gate | None,
) -> Floats:
    """Each of CHOICES' mean absolute error, over that with no memory."""
    errors = np.zeros(1 + len(CHOICES))
    for origin in origins:
        history, future = values[:origin], values[origin : origin + horizon]
        claims = detected_claims(history, periods)
        effects = fit_effects(history, periods, claims)
        traits = anchor_traits(claims, effects.each, origin, periods)
        gated = static = static_relevance(traits)
        if gate:
            gated = gate.relevance(gate.remember(traits), question_traits(origin, horizon, periods))
        for index, weights in enumerate((0 * static, static**0, static, gated)):
            ahead = forecast(history, periods, horizon, effects, weights)
            errors[index] += np.nanmean(np.abs(ahead - future))
    ratios: Floats = errors[1:] / errors[0]
    return ratios


def report(name: str, ratios: Floats) -> None:
    print(
        name,
        *(f"{choice} {one:.3f}" for choice, one in zip(CHOICES, ratios, strict=True)),
        sep="; ",
    )


def real_series(folder: Path) -> None:
    ratios, gates = [], 0
    for name, (values, _) in labelled_series(folder).items():
        periods, first = (12,) * (name in MONTHLY), int(0.6 * len(values))
        history, horizon = values[:first, None], min(12, max(2, len(values) // 20))
        trained = train_gate(history, periods, detected_claims(history, periods))
        gate = trained.gate if trained and trained.usable else None
        origins = np.linspace(first, len(values) - horizon, ORIGINS).astype(int).tolist()
        ratios.append(error_ratios(values[:, None], periods, origins, horizon, gate))
        gates += gate is not None
    report(
        f"{len(ratios)} real series, {gates} with a learned gate", np.exp(np.log(ratios).mean(0))
    )
    report("the worst of them", np.max(ratios, axis=0))


def holidays(folder: Path, horizon: int = 28) -> None:
    table = pl.read_csv(folder / "series/us_births.csv").with_row_index()
    births, dates = table.select("births").to_numpy().astype(float), table.drop_nulls()
    origins = range(len(births) - 26 * horizon, len(births), horizon)
    for label, types in (("one type each", dates["holiday"]), ("one type", ["day"] * len(dates))):
        pairs = zip(dates["index"], types, strict=True)
        claims = [Claim(step, np.ones(1, dtype=bool), type=name) for step, name in pairs]
        errors = np.zeros(2)
        for origin in origins:
            effects = fit_effects(births[:origin], PERIODS, claims)
            for weight in (0, 1):
                weights = np.full(len(claims), weight)
                ahead = forecast(births[:origin], PERIODS, horizon, effects, weights)
                errors[weight] += np.abs(ahead - births[origin : origin + horizon]).sum()
        print(f"US births, holidays declared as {label}: {errors[1] / errors[0]:.3f} of no memory")


def simulated() -> None:
    panel, known = eventful_panel(400, 30, np.random.default_rng(0)), 300
    claims, began = detected_claims(panel[:known], PERIODS), time.process_time()
    trained = train_gate(panel[:known], PERIODS, claims)
    assert trained
    print(
        f"{len(claims)} anchors; took {time.process_time() - began:.1f} s; used: {trained.usable}"
    )
    held_out = np.array([trained.keep_all_error, trained.rules_error, trained.gate_error])
    report("held-out time, soon after events", held_out / trained.no_memory_error)
    report(
        "later, at regular origins",
        error_ratios(panel, PERIODS, range(known, 394, 3), 6, trained.gate),
    )
    traits = anchor_traits(claims, fit_effects(panel[:known], PERIODS, claims).each, known, PERIODS)
    for count in (50, 12_000):
        memory = trained.gate.remember(traits[np.arange(count) % len(traits)])
        ask = partial(trained.gate.relevance, memory, question_traits(known, 6, PERIODS))
        seconds = min(timeit.repeat(ask, number=1, repeat=50))
        print(f"relevance of {count} anchors: {1e3 * seconds:.3f} ms")


if __name__ == "__main__":
    simulated()
    holidays(data_folder())
    real_series(data_folder())
