"""cfaas, DoWhy-GCM and EconML, timed on one table: `python -m benchmarks.peer_speed`."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.asking import ask, read
from benchmarks.large import CHAIN, chain
from benchmarks.peers import DoWhy, EconMl, Setting
from benchmarks.timing import medians, timed
from cfaas import engine


def fits(rows: int) -> tuple[engine.Fitted, Setting, EconMl]:
    spec, table = read(CHAIN, drawn := chain(rows))
    setting = Setting(spec, pd.DataFrame(drawn.to_dict(as_series=False)))
    fitted, ours = timed(engine.fit_model, spec, table)
    econml, theirs = timed(EconMl, setting, "units", "price")
    print(f"Fit on {rows:,} rows: cfaas {ours:.1f} s, LinearDML for one lever {theirs:.1f} s")
    return fitted, setting, econml


def plot(taken: dict[str, float]) -> None:
    names = sorted(taken, key=taken.__getitem__, reverse=True)
    figure = Figure((7.5, 2.2), layout="constrained")
    axes = figure.subplots()
    colours = ["#4f46e5" if name == "cfaas" else "#94a3b8" for name in names]
    bars = axes.barh(names, [1000 * taken[name] for name in names], color=colours, log=True)
    axes.bar_label(bars, [f"{taken[name] / taken['cfaas']:,.0f}×" for name in names], padding=4)
    axes.set_xlabel("Milliseconds for one what-if on 20,000 rows")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.12)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "speed.png", dpi=130)


def filtered(fitted: engine.Fitted, setting: Setting, econml: EconMl) -> None:
    """An effect with its interval, on rows that each side filters by a number."""
    rng, temp = np.random.default_rng(0), setting.table["temp"].to_numpy()
    modifiers, price = (econml.numbers(setting.table, its) for its in (econml.modifiers, ["price"]))

    def ours() -> None:
        where = {"temp": {"gt": rng.uniform(-0.5, 0.5)}}
        ask(fitted, intervention={"price": {"shift": rng.uniform(-0.3, 0.3)}}, where=where)

    def theirs() -> None:
        rows = temp > rng.uniform(-0.5, 0.5)
        after = price[rows] + rng.uniform(-0.3, 0.3)
        econml.model.ate_inference(modifiers[rows], T0=price[rows], T1=after).conf_int_mean()

    ms = [1000 * seconds for seconds in medians({"ours": ours, "theirs": theirs}).values()]
    print(f"Filtered: cfaas {ms[0]:.1f} ms, LinearDML {ms[1]:.1f} ms, {ms[1] / ms[0]:.1f}×")


def main() -> None:
    warnings.simplefilter("ignore")
    rng, (fitted, setting, econml) = np.random.default_rng(0), fits(20_000)
    dowhy, seconds = timed(DoWhy, setting)
    print(f"Fit on 20,000 rows: DoWhy-GCM {seconds:.1f} s")
    modifiers = econml.numbers(setting.table, econml.modifiers)
    price = econml.numbers(setting.table, ["price"])

    def shift() -> float:
        return rng.uniform(-0.3, 0.3)

    taken = medians({
        "cfaas": lambda: ask(fitted, intervention={"price": {"shift": shift()}}),
        "DoWhy-GCM, point": lambda: dowhy.point("units", "price", shift()),
        "LinearDML, with interval": lambda: econml.model.ate_inference(
            modifiers, T0=price, T1=price + shift()
        ).conf_int_mean(),
    })  # fmt: skip
    taken["DoWhy-GCM, bootstrapped"] = timed(dowhy.interval, "units", "price", shift())[1]
    for name, seconds in taken.items():
        print(f"{name}: {1000 * seconds:,.2f} ms, {seconds / taken['cfaas']:,.0f}×", flush=True)
    plot(taken)
    filtered(*fits(200_000))


if __name__ == "__main__":
    main()
