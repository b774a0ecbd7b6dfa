"""The public series that the forecast and event benchmarks share."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

from cfaas_compute.arrays import Floats

# Monthly series with a yearly season.
MONTHLY = {
    "businv",
    "construction",
    "jfk_passengers",
    "lga_passengers",
    "shanghai_license",
    "us_population",
}


def data_folder() -> Path:
    return Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")


def labelled_series(folder: Path) -> dict[str, tuple[Floats, list[list[int]]]]:
    """The Turing Change Point Dataset: each series, and each annotator's change points."""
    labels = json.loads((folder / "changepoints/labels.json").read_text())["series"]
    return {
        name: (
            column(folder / "changepoints" / series["file"], "value"),
            list(series["annotations"].values()),
        )
        for name, series in labels.items()
    }


def step_of(name: str) -> str | None:
    """A series' step: "M" for months, or None for whole numbers."""
    return "M" if name in MONTHLY else None


def column(path: Path, name: str) -> Floats:
    return np.array(pl.read_csv(path, infer_schema_length=None)[name], dtype=float)
