"""PyMC-Marketing's returns on the worlds of `benchmarks.media`, beside ours.

    python -m benchmarks.media_peer PYTHON [WORLDS [FIRST SEED]]

PYTHON is an interpreter with pymc-marketing and nutpie, whose dependencies clash with ours. It gets
a geometric adstock of the true length, logistic saturation, a trend and a yearly season.
"""

import json
import subprocess
import sys
from time import process_time
from typing import Any

import numpy as np


def sample(world: dict[str, Any]) -> dict[str, Any]:
    """Runs in the other interpreter."""
    import pandas as pd
    from pymc_marketing.mmm import MMM, GeometricAdstock, LogisticSaturation

    started, names, year = process_time(), world["names"], slice(*world["year"])
    table = pd.DataFrame(world["table"]).astype({"week": "datetime64[ns]"})
    inputs = table.drop(columns="sales").assign(trend=np.linspace(0, 1, len(table)))
    model = MMM(
        date_column="week",
        channel_columns=names,
        control_columns=["trend"],
        adstock=GeometricAdstock(l_max=world["lags"] + 1),
        saturation=LogisticSaturation(),
        yearly_seasonality=2,
    )
    sampling = {"chains": 2, "cores": 1, "draws": 500, "tune": 500, "progressbar": False}
    model.fit(inputs, table["sales"], nuts_sampler="nutpie", random_seed=0, **sampling)
    spend = table[names].to_numpy()
    without = spend.copy()
    without[year] = 0
    on, off = (
        model.channel_contribution_forward_pass(its, disable_logger_stdout=True).sum(axis=-2)
        for its in (spend, without)
    )
    draws = np.reshape(on - off, (-1, len(names))) / spend[year].sum(axis=0)
    roi = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    return {"roi": roi.tolist(), "seconds": process_time() - started}


def main(python: str, worlds: int = 4, first: int = 1000) -> None:
    from benchmarks import media

    for seed in range(first, first + worlds):
        world, ours = media.World.draw(seed), media.trial(seed)
        sent = {
            "names": media.NAMES,
            "lags": media.LAGS,
            "year": (media.YEAR.start, media.YEAR.stop),
        }
        sent["table"] = world.table.to_dict(as_series=False)
        command, text = [python, "-P", __file__], json.dumps(sent, default=str)
        printed = subprocess.check_output(command, input=text, text=True)
        theirs, truth = json.loads(printed.splitlines()[-1]), world.returns(-1)
        low, middle, high = np.array(theirs["roi"])
        for name, errors, held, seconds in (
            ("cfaas", ours["roi error"], ours["roi held"], ours["seconds"]),
            ("PyMC", middle / truth - 1, (low <= truth) & (truth <= high), theirs["seconds"]),
        ):
            print(seed, name, np.round(errors, 2), f"{sum(held)} held, {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        main(sys.argv[1], *map(int, sys.argv[2:]))
    else:
        print(json.dumps(sample(json.load(sys.stdin))))
