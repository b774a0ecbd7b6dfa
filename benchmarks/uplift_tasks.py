"""Tables on which effects by row are scored: ACIC 2016, and two real campaigns."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

SHARED = Path(__file__).resolve().parents[2] / "shared"
MILLION = 1_000_000


class Task(NamedTuple):
    name: str
    spec: dict[str, Any]
    table: pl.DataFrame
    lever: str
    options: list[Any]
    """The first is the control."""
    outcome: str
    truth: Any = None
    """Each row's expected effect, where it is known."""

    @property
    def conditions(self) -> list[str]:
        return [n for n, its in self.spec["variables"].items() if its["role"] == "condition"]

    @property
    def halves(self) -> list[Any]:
        half = np.random.default_rng(0).permutation(self.table.height) % 2 == 0
        return [half, ~half]

    @property
    def million(self) -> Any:
        return np.random.default_rng(0).integers(self.table.height, size=MILLION)


def acic() -> Iterator[Task]:
    covariates = pl.read_csv(SHARED / "acic" / "x.csv", infer_schema_length=None)
    roles = dict.fromkeys(covariates.columns, "condition")
    roles |= {"id": "label", "z": "lever", "y": "outcome"}
    spec = {"variables": {name: {"role": role} for name, role in roles.items()}}
    for path in sorted((SHARED / "acic").glob("zymu_*.csv")):
        drawn = pl.read_csv(path)
        seen = np.where(drawn["z"] == 1, drawn["y1"], drawn["y0"])
        table = covariates.with_columns(id=pl.int_range(pl.len()), z=drawn["z"], y=seen)
        yield Task(
            path.stem, spec, table, "z", [0, 1], "y", (drawn["mu1"] - drawn["mu0"]).to_numpy()
        )


def campaigns() -> Iterator[Task]:
    for folder, *asked in [
        (SHARED / "jobs" / "targeting", "TREATMENT", [0.0, 1.0], "PURCHASE"),
        (SHARED / "cases" / "hillstrom", "email", ["none", "mens", "womens"], "visit"),
    ]:
        spec = json.loads((folder / "spec.json").read_text())
        spec["variables"].pop("spend", None)
        yield Task(folder.name, spec, pl.read_csv(folder / "data.csv"), *asked)
