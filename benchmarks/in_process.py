"""The engine alone: `python -m benchmarks.in_process [PART …]`. Every question differs."""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from benchmarks.asking import CASES, ask, fit, read, read_case, search
from benchmarks.large import CHAIN, DAYS, chain, chain_question, many_levers
from benchmarks.questions import draw_question, relative_error
from benchmarks.timing import medians, timed
from cfaas import engine
from cfaas.schemas.searches import Sweep
from cfaas_compute.jacobians.sparse import sparse_jacobian

rng = np.random.default_rng(0)


def _fit_alone(rows: int, days: int = DAYS) -> tuple[bytes, float, float]:
    """The model, its seconds, and the megabytes that it added to a warmed process."""
    fit(CHAIN, chain(1000))
    idle = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    fitted, seconds = timed(engine.fit_model, *read(CHAIN, chain(rows, days)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return engine.save_model(fitted), seconds, (peak - idle) / 1024


def _ask_chain(fitted: engine.Fitted, rows: str, method: str) -> None:
    assert ask(fitted, **chain_question(rng, rows), method=method).method == method


def scaling() -> None:
    """Both paths, a sweep and the fit, at 20,000 and 200,000 rows."""
    for rows in (20_000, 200_000):
        with ProcessPoolExecutor(1, get_context("spawn")) as alone:
            model, seconds, megabytes = alone.submit(_fit_alone, rows).result()
        fitted = engine.load_model(model)
        print(f"{rows:,} rows: fit {seconds:.1f} s, {megabytes:.0f} MB; model {len(model):,} bytes")
        kinds = {
            f"{method}, {scope}": partial(_ask_chain, fitted, scope, method)
            for method in ("jacobian", "exact")
            for scope in ("whole", "window", "filter")
        }
        taken = medians(kinds)
        for name, seconds in taken.items():
            ratio = taken[name.replace("jacobian", "exact")] / seconds
            print(f"  {name}: {1000 * seconds:.2f} ms; exact takes {ratio:.0f}×", flush=True)
        _sweep(fitted)


def _sweep(fitted: engine.Fitted) -> None:
    scales = {"price": np.linspace(0.9, 1.1, 40), "ads": np.linspace(0.8, 1.2, 25)}
    grid = {name: [{"scale": scale} for scale in its.tolist()] for name, its in scales.items()}
    (seconds,) = medians({"sweep": partial(search, fitted, Sweep, grid=grid)}, 1).values()
    print(f"  A sweep of 1,000 scenarios: {seconds:.1f} s")


def refit() -> None:
    """A fit after 1% more rows are appended."""
    fit(CHAIN, chain(1000))
    for rows in (20_000, 200_000):
        earlier, first = timed(engine.fit_model, *read(CHAIN, chain(rows)))
        _, later = timed(engine.fit_model, *read(CHAIN, chain(rows, DAYS + 3)), earlier=earlier)
        print(f"{rows:,} rows: fit {first:.1f} s, refit {later:.1f} s, {first / later:.1f}× faster")


def levers() -> None:
    """100 levers moved at once, on 200,000 rows."""
    fitted, seconds = timed(fit, *many_levers(200_000))
    names, errors, tangent_errors = fitted.spec.named("lever"), [], []
    everything, values = slice(0, fitted.frame.rows), fitted.factual.values
    how = fitted.resident.table, fitted.resident.series
    slopes = {name: sparse_jacobian(*how, "y", name, everything).diagonal() for name in names}

    def changes() -> dict[str, dict[str, float]]:
        return {name: {"scale": rng.uniform(0.7, 0.95)} for name in names}

    for moves in (changes() for _ in range(5)):
        found, exact = (ask(fitted, intervention=moves, method=m) for m in ("jacobian", "exact"))
        assert found.method == "jacobian"
        tangent = sum((slopes[n] * values[n] * (moves[n]["scale"] - 1)).mean() for n in names)
        errors.append(relative_error(found, exact))
        tangent_errors.append(abs(tangent / exact.delta - 1))

    def answer(method: str) -> None:
        ask(fitted, intervention=changes(), method=method)

    taken = medians({method: partial(answer, method) for method in ("jacobian", "exact")}, 3)
    print(
        f"Fit {seconds:.0f} s. Jacobian {1000 * taken['jacobian']:.1f} ms; exact takes"
        f" {taken['exact'] / taken['jacobian']:.0f}×. Worst error {max(errors):.2%}, and a bare"
        f" tangent's least {min(tangent_errors):.1%}"
    )


def served() -> None:
    """The share of ordinary questions that `auto` answers from Jacobians, and how rightly."""
    for folder in sorted(path.parent for path in CASES.glob("*/spec.json")):
        spec, table = read_case(folder)
        if not spec.named("lever"):
            continue
        fitted, count, errors = engine.fit_model(spec, table), 1000, []
        for question in (draw_question(fitted, rng) for _ in range(count)):
            if (found := ask(fitted, **question)).method == "jacobian":
                errors.append(relative_error(found, ask(fitted, **question, method="exact")))
        print(
            f"{folder.name}: {len(errors) / count:.1%} of {count:,} from Jacobians,"
            f" {np.mean(np.array(errors) <= 0.01):.1%} of those within 1%",
            flush=True,
        )


PARTS = {part.__name__: part for part in (scaling, refit, levers, served)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
