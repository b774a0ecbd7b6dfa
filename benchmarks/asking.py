"""Fit and ask in this process, as the service does behind its routes."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from cfaas import engine
from cfaas.schemas.answer import Finding
from cfaas.schemas.parsing import validate
from cfaas.schemas.question import Question
from cfaas.schemas.searches import Search, Searched
from cfaas.schemas.spec import Spec
from cfaas.tables import read_table
from cfaas.usecases.pricing import price
from cfaas.usecases.searches import Searching
from cfaas_budget import Plan

CASES = Path(__file__).resolve().parents[2] / "shared" / "cases"


def read(spec: dict[str, Any], table: pl.DataFrame | bytes) -> tuple[Spec, pl.DataFrame]:
    described = validate(Spec, spec)
    data = table if isinstance(table, bytes) else table.write_csv().encode()
    return described, read_table(data, described).table


def read_case(folder: Path) -> tuple[Spec, pl.DataFrame]:
    return read(json.loads((folder / "spec.json").read_text()), (folder / "data.csv").read_bytes())


def fit(spec: dict[str, Any], table: pl.DataFrame | bytes) -> engine.Fitted:
    return engine.fit_model(*read(spec, table))


def ask(fitted: engine.Fitted, **fields: Any) -> Finding:
    question = validate(Question, {"business_context": "here"} | fields)
    plan = engine.resolve(fitted, question)
    quick = None if question.method == "exact" else engine.approximate(fitted, plan)
    return quick or engine.roll_out(fitted, plan)


def search(fitted: engine.Fitted, schema: type[Search], **fields: Any) -> dict[str, Any]:
    """A search's reply under the default plan, as an Estimator writes it."""
    asked = validate(schema, {"business_context": "here"} | fields)
    priced = price(asked, partial(engine.resolve, fitted), Plan())
    task = Searching(schema, Searched(interpreted=priced.interpreted), "en", None, priced.work)
    return task(fitted, lambda: False).reply
