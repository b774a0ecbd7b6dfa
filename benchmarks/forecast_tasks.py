"""The real tables on which forecasts are scored. It needs only Polars, so peers can import it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
ORIGINS = 20
M3_HORIZON = 18


@dataclass(frozen=True)
class Task:
    spec: dict[str, Any]
    table: pl.DataFrame
    """Ordered by step, then entity."""
    outcome: str
    horizon: int
    seasons: tuple[int, ...]
    """The seasonal naive forecast repeats the last of them."""
    stride: int
    entities: int = 1

    @property
    def values(self) -> NDArray[np.float64]:
        """[step, entity]."""
        return self.table[self.outcome].cast(pl.Float64).to_numpy().reshape(-1, self.entities)

    @property
    def origins(self) -> list[int]:
        """How many steps each forecast may read."""
        last = len(self.values) - self.horizon
        return [last - self.stride * back for back in range(ORIGINS)][::-1]

    def actual(self) -> NDArray[np.float64]:
        """[origin, lead, entity]."""
        return np.array([self.values[at : at + self.horizon] for at in self.origins])

    def seasonal_naive(self) -> NDArray[np.float64]:
        back = np.arange(self.horizon) % self.seasons[-1] - self.seasons[-1]
        return np.array([self.values[at + back] for at in self.origins])


def _read(folder: Path) -> tuple[dict[str, Any], pl.DataFrame]:
    table = pl.read_csv(folder / "data.csv", infer_schema_length=None, encoding="utf8-lossy")
    return json.loads((folder / "spec.json").read_text()), table


def tasks() -> dict[str, Task]:
    spec, pricing = _read(SHARED / "jobs/pricing")
    births = {"time": "date", "holidays": "US", "variables": {"births": {"role": "outcome"}}}
    return {
        "budget": Task(*_read(SHARED / "jobs/budget"), "sales", 13, (52,), 4),
        "operations": Task(
            *_read(SHARED / "jobs/operations"), "Rented Bike Count", 168, (24, 168), 13 * 24
        ),
        "pricing": Task(spec, pricing.sort("week", "store", "product"), "units", 4, (52,), 3, 44),
        "births": Task(
            births, pl.read_csv(SHARED / "series/us_births.csv"), "births", 28, (7,), 73
        ),
        "solar": Task(*_read(ROOT / "services/cfaas/examples/solar"), "ac_power", 24, (24,), 312),
    }
