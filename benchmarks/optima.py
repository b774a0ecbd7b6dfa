"""How near optimizations come to known optima, and how often noise is called a sure gain.

python -m benchmarks.optima
"""

from typing import Any

import numpy as np

from benchmarks.asking import fit, search
from cfaas import engine
from cfaas.schemas.searches import Optimization
from tests.support import markets

SEEDS, NOISE_SEEDS, BUDGET = 5, 60, 290


def best(fitted: engine.Fitted, levers: list[str], **fields: Any) -> Any:
    return search(fitted, Optimization, levers=levers, goal="max", **fields)


def split(seed: int, noise: float) -> tuple[float, float]:
    """The worst channel's distance from its best spend, and the share of their sales lost."""
    fitted = fit(markets.CHANNELS, markets.channels(seed, noise))
    rule = f"tv + search + radio <= {BUDGET}"
    found = best(fitted, list(markets.RETURNS), constraints=[rule])["settings"]
    returns, spend = np.array(list(markets.RETURNS.values())), np.array(list(found.values()))
    ideal = BUDGET * returns**2 / (returns**2).sum()
    return np.abs(spend / ideal - 1).max(), 1 - returns @ spend**0.5 / (returns @ ideal**0.5)


def main() -> None:
    for noise in (0.5, 2, 10):
        off, lost = np.array([split(seed, noise) for seed in range(SEEDS)]).T
        print(
            f"Budget split, noise {noise}: the worst channel is {np.median(off):.1%} off"
            f" (at most {off.max():.1%}), and at most {lost.max():.3%} of sales is lost"
        )
    found = [best(fit(markets.NOISE, markets.noise(s)), ["colour"]) for s in range(NOISE_SEEDS)]
    sure = sum(one["gain"]["sure"] or one["answer"]["verdict"] == "increase" for one in found)
    print(f"Twelve levels with no effect: a sure gain in {sure} of {NOISE_SEEDS} worlds")


if __name__ == "__main__":
    main()
