"""A device: it knows an export's zip and some rows, and nothing of the fit."""

import io
import json
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import onnxruntime
import polars as pl

from cfaas import engine
from cfaas.engine.frame import read_frame
from cfaas.schemas.parsing import validate
from cfaas.schemas.question import Question
from cfaas_compute.arrays import DRAWS


class Device:
    def __init__(self, archive: bytes) -> None:
        with ZipFile(io.BytesIO(archive)) as zipped:
            self.files = {name: zipped.read(name) for name in zipped.namelist()}
        self.manifest, self.graph = (
            json.loads(self.files["manifest.json"]),
            self.files["model.onnx"],
        )
        self.session = session(self.graph)
        self.outcomes = [one["name"] for one in self.manifest["outcomes"]]

    def run(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """An input that is left out is all zeros."""
        rows = len(inputs["recorded"])
        feeds = {
            name: np.asarray(inputs.get(name, np.zeros((rows, *shape[1:]))), np.float32)
            for name, shape in self.manifest["inputs"].items()
        }
        return dict(zip(self.manifest["outputs"], self.session.run(None, feeds), strict=True))

    def one_row(self) -> Callable[[], object]:
        given = self.manifest["self_check"]["inputs"]
        feeds = {name: np.array(its[:1], np.float32) for name, its in given.items()}
        return partial(self.session.run, None, feeds)

    def recorded(self, table: pl.DataFrame, entity: np.ndarray | None = None) -> np.ndarray:
        found = []
        for column in self.manifest["recorded"]:
            if column["role"] == "time":
                found.append(self.steps(table[column["name"]]))
            elif column["role"] == "tenure":
                first = pl.DataFrame({"step": found[0], "entity": entity})
                found.append(
                    found[0] + 1 - first.select(pl.min("step").over("entity"))["step"].to_numpy()
                )
            else:
                found.append(coded(column, table[column["name"]].to_list()))
        return np.column_stack(found)

    def steps(self, times: pl.Series) -> np.ndarray:
        time = self.manifest["time"]
        if time["times"]:
            steps = {label: step for step, label in enumerate(time["times"])}
            return np.array(
                [steps[its if isinstance(its, int) else its.isoformat()] for its in times]
            )
        if isinstance(time["first"], int):
            return (times.to_numpy() - time["first"]) / time["stride"]
        first = datetime.fromisoformat(time["first"])
        moments = (datetime.fromisoformat(its.isoformat()) for its in times)
        return np.array([(its - first).total_seconds() / time["stride"] for its in moments])

    def along_time(self, entity: np.ndarray, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """With a state, it goes step by step, and an entity with no row gets an empty one."""
        if "state" not in self.manifest["inputs"]:
            return self.run(**inputs)
        steps, entities = inputs["recorded"][:, 0], entity.max() + 1
        state = np.zeros((entities, self.manifest["inputs"]["state"][1]))
        found = {n: np.empty((len(steps), *its[1:])) for n, its in self.manifest["outputs"].items()}
        for step in range(int(steps.min()), int(steps.max()) + 1):
            rows, feeds = np.flatnonzero(steps == step), {}
            for name, its in inputs.items():
                feeds[name] = np.full(
                    (entities, *its.shape[1:]), 0.5 if name == "uniform" else np.nan
                )
                feeds[name][entity[rows]] = its[rows]
            feeds["recorded"][:, 0] = step
            results = self.run(**feeds, state=state)
            state = results["next_state"]
            for name, its in results.items():
                found[name][rows] = its[entity[rows]]
        return found


def session(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def coded(column: dict[str, Any], values: list[Any]) -> np.ndarray:
    if levels := column["levels"]:
        places = {level: place for place, level in enumerate(levels)}
        values = [its if its is None else places.get(its, -1) for its in values]
    return np.array(values, float)


class NotOfRows(Exception):
    """The question's figure is no sum or mean over the table's own rows."""


class Figure(NamedTuple):
    baseline: float
    delta: float
    half_width: float


def in_order(fitted: engine.Fitted, table: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The rows as the server numbers them, and each one's entity."""
    spec, table = fitted.spec, table[fitted.spec.table_columns]
    keys = [spec.time_column, *sorted(spec.entities)] if spec.time_column else []
    if spec.transactions or not keys:
        keys += sorted(set(table.columns) - set(keys))
    return table.sort(keys), read_frame(spec, table)[1].unit


def compared(
    device: Device, fitted: engine.Fitted, table: pl.DataFrame, question: dict[str, Any]
) -> tuple[Figure, Figure]:
    """The device's mean or sum, and the server's exact one.

    The server's plan says only which rows are meant, and which random numbers it simulated with.
    """
    asked = validate(Question, question | {"business_context": "here", "method": "exact"})
    plan, (table, entity) = engine.resolve(fitted, asked), in_order(fitted, table)
    if plan.is_forecast or plan.follows_lives or plan.aggregation.how not in ("sum", "mean"):
        raise NotOfRows
    answer, rows = engine.roll_out(fitted, plan), plan.measured.indices
    inputs, noises = {"recorded": device.recorded(table, entity)}, [{}]
    if shape := device.manifest["inputs"].get("uniform"):
        noises = [{"uniform": np.full((len(table), *shape[1:]), 0.5)}]
    if shape and plan.is_simulated:
        paths, noises = plan.simulator.rows, []
        simulated = [one["name"] for one in device.manifest["outcomes"] if one["simulated"]]
        causes = {cause for name in simulated for cause in fitted.model.lags[name]}
        behind = [name for name in fitted.model.mechanisms if name in causes]
        uniform = np.full((len(table), len(behind), paths.paths), 0.5)
        uniform[paths.source] = np.transpose(list(map(paths.uniform, behind)), (2, 0, 1))
        noises = [{"uniform": its} for its in np.split(uniform, paths.paths // shape[2], axis=2)]

    at, figures = device.outcomes.index(plan.outcome), []
    for arm in plan.arms:
        changed = _changed(device, table, arm.actions)
        runs = [device.along_time(entity, **inputs, **its, changed=changed) for its in noises]
        parts = {
            n: [its[n][rows, at].astype(float) for its in runs]
            for n in ("baseline", "delta", "draws")
        }
        for its in parts["draws"][1:]:  # The noise of a row is no less for having more paths.
            its[:, DRAWS:] = parts["draws"][0][:, DRAWS:]
        joined = np.sum if plan.aggregation.how == "sum" else np.mean
        figures.append({n: joined(np.mean(its, axis=0), axis=0) for n, its in parts.items()})
    before, after = figures
    factor = device.manifest["outcomes"][at]["interval_factor"]
    ours = Figure(
        before["baseline"] + before["delta"],
        after["delta"] - before["delta"],
        factor * np.linalg.norm(after["draws"] - before["draws"]),
    )
    # A bound may have cut one side of the server's interval short.
    half = np.abs(np.subtract(answer.interval or answer.delta, answer.delta)).max()
    return ours, Figure(answer.baseline, answer.delta, half)


def over_lives(
    device: Device, fitted: engine.Fitted, table: pl.DataFrame, question: dict[str, Any]
) -> tuple[float, float]:
    """The device's total over each entity's first steps, and the server's, which is simulated."""
    asked = validate(Question, question | {"business_context": "here"})
    plan, (table, entity) = engine.resolve(fitted, asked), in_order(fitted, table)
    given = device.recorded(table, entity), _changed(device, table, plan.arms[1].actions)
    roles = np.array([column["role"] for column in device.manifest["recorded"]])
    recorded, changed = (its[np.unique(entity, return_index=True)[1]] for its in given)
    state, total = np.zeros((len(recorded), device.manifest["inputs"]["state"][1])), 0.0
    for period in range(1, question["within"] + 1):
        there = given[0][:, roles == "tenure"].ravel() == period
        recorded[entity[there]], changed[entity[there]] = (its[there] for its in given)
        found = device.run(recorded=recorded, changed=changed, state=state)
        at, state = device.outcomes.index(plan.outcome), found["next_state"]
        total += found["present"][:, 1] @ found["counterfactual"][:, at]
        total -= found["present"][:, 0] @ found["baseline"][:, at]
        recorded[:, np.isin(roles, ["time", "tenure"])] += 1
        recorded[:, roles == "outcome"] = np.nan
    return total, engine.roll_out(fitted, plan).delta


def _changed(device: Device, table: pl.DataFrame, actions: list[Any]) -> np.ndarray:
    levers = {one["name"]: one for one in device.manifest["changed"]}
    found = np.full((len(table), len(levers)), np.nan)
    for action in actions:
        lever, rows, (slope, offset) = levers[action.name], action.on.indices, action.line
        values = slope * coded(lever, table[action.name].to_list())[rows] if slope else 0
        ends = (
            np.nan_to_num(np.array(lever[n], float), nan=far)
            for n, far in [("min", -np.inf), ("max", np.inf)]
        )
        found[rows, list(levers).index(action.name)] = np.clip(values + offset, *ends)
    return found
