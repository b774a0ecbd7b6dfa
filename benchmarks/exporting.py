"""Exported models on ONNX Runtime, against the server's exact answers: docs/export.md.

    python -m benchmarks.exporting [--fits FOLDER] [CASE_FOLDER …]

It takes the bundled examples, and each folder of a `spec.json` and a `data.csv`. Every lever is
changed on every row, for every outcome, and a `case.json` adds its own questions. Fitted models
are kept in `--fits`, if that is given.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.asking import CASES, read_case
from benchmarks.serving import Connection, bare_uvicorn
from benchmarks.timing import medians, timed
from cfaas import engine
from cfaas.engine.export import export_model
from cfaas.errors import InvalidInput
from tests.support.device import Device, NotOfRows, compared, over_lives
from tests.support.without_ray import ServerWithoutRay


def fitted_once(folder: Path, kept: Path | None) -> engine.Fitted:
    if kept and kept.exists():
        return engine.load_model(kept.read_bytes())
    fitted = engine.fit_model(*read_case(folder))
    if kept:
        kept.write_bytes(engine.save_model(fitted))
    return fitted


def questions(folder: Path, device: Device) -> Iterator[dict[str, Any]]:
    """A number falls by 10% and rises by 1%, and a category takes its first and its last level."""
    for lever in device.manifest["changed"]:
        changes = [{"set": level} for level in (*lever["levels"][:1], *lever["levels"][1:][-1:])]
        for change in changes or [{"scale": its, "clip": True} for its in (0.9, 1.01)]:
            for outcome in device.manifest["outcomes"]:
                yield {
                    "outcome": outcome["name"],
                    "intervention": {lever["name"]: change},
                    "aggregate": "mean",
                }
    if (case := folder / "case.json").exists():
        yield from (one["question"] for one in json.loads(case.read_text())["questions"])


def accuracy(name: str, folder: Path, fitted: engine.Fitted) -> Device:
    archive, seconds = timed(export_model, fitted, name, 1)
    device, table = Device(archive), read_case(folder)[1]
    deltas, widths, skipped = [], [], 0
    for question in questions(folder, device):
        try:
            ours, theirs = compared(device, fitted, table, question)
        except (InvalidInput, NotOfRows):  # The server has no such sum to compare with.
            skipped += 1
            continue
        deltas.append(abs(ours.delta - theirs.delta) / (abs(theirs.delta) or 1))
        if theirs.half_width:
            widths.append(abs(ours.half_width / theirs.half_width - 1))
    print(
        f"{name:24}{len(deltas):10}{skipped:9}{np.max(deltas, initial=0):12.5%}"
        f"{np.max(widths, initial=0):11.2%}{len(device.graph) / 1000:9.0f}{seconds:10.1f}",
        flush=True,
    )
    if any(column["role"] == "tenure" for column in device.manifest["recorded"]):
        totals = (
            over_lives(device, fitted, table, its | {"within": 12, "aggregate": "sum"})
            for its in questions(folder, device)
            if its.get("aggregate") == "mean"
        )
        errors = ", ".join(f"{ours / theirs - 1:+.2%}" for ours, theirs in totals)
        print(f"    Totals over 12 steps of each life, against the server's simulation: {errors}")
    return device


def latency(devices: dict[str, Device]) -> None:
    with ExitStack() as stack:
        server = ServerWithoutRay(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(server.stop)
        ports = {"Empty route": server.port, "Bare uvicorn": stack.enter_context(bare_uvicorn())}
        routes = {name: Connection(port).empty for name, port in ports.items()}
        seconds = medians(routes | {name: its.one_row() for name, its in devices.items()}, 30, 0.02)
    print(f"\n{'One row':24}{'median µs':>10}" + "".join(f"{'× ' + name:>16}" for name in routes))
    for name, taken in seconds.items():
        ratios = "".join(f"{taken / seconds[route]:16.2f}" for route in routes)
        print(f"{name:24}{1e6 * taken:10.0f}{ratios}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--fits", type=Path)
    given = parser.parse_args()
    examples = Path(str(files("cfaas") / "examples")).glob("*/spec.json")
    folders = {f"example-{path.parent.name}": path.parent for path in sorted(examples)}
    cases = (path for path in sorted(CASES.glob("*/case.json")))
    levers = [path.parent for path in cases if json.loads(path.read_text())["kind"] == "levers"]
    folders |= {folder.name: folder for folder in given.folders or levers}
    print(
        f"{'':24}{'questions':>10}{'skipped':>9}{'worst delta':>12}"
        f"{'width':>11}{'kB':>9}{'seconds':>10}"
    )
    devices = {
        name: accuracy(
            name, folder, fitted_once(folder, given.fits and given.fits / f"{name}.model")
        )
        for name, folder in folders.items()
    }
    latency(devices)


if __name__ == "__main__":
    main()
